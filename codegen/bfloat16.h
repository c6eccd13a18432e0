// AVX-512's bfloat16 dot product. Each 32-bit lane holds a pair, which travels as the bits of an
// f32.
#pragma once

#include "codegen/builder.h"

namespace fg::codegen {

/// The feature that a function needs for all of these.
inline constexpr const char* bfloat16_feature = "avx512bf16";

/// Rounds 32 floats, and pairs neighbours.
Value* emit_bfloat16_pairs(Builder& b, Value* floats);
/// Rounds twice 16 floats, and pairs them lane by lane.
Value* emit_bfloat16_pairs(Builder& b, Value* first, Value* second);

/// Adds both products of each lane's pairs to an f32 sum.
Value* emit_bfloat16_dot(Builder& b, Value* x, Value* y, Value* sum);

}  // namespace fg::codegen
