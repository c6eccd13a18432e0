#pragma once

#include "codegen/builder.h"

namespace fg::codegen {

/// Transposes a square of `size` floats a side, in registers. Only the first `rows` rows of the
/// source exist. Strides are in floats.
void emit_transpose(Builder& b, int size, Value* source, int64_t source_stride, Value* rows,
                    Value* destination, int64_t destination_stride);

}  // namespace fg::codegen
