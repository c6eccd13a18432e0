// Vectors whose lanes lie a few elements apart in memory. A null mask means all lanes.
#pragma once

#include "codegen/builder.h"

namespace fg::codegen {

Value* emit_strided_load(Builder& b, llvm::Type* vector_type, Value* start, int stride,
                         Value* mask);
/// Leaves the elements between the lanes alone.
void emit_strided_store(Builder& b, Value* vector, Value* start, int stride, Value* mask);

}  // namespace fg::codegen
