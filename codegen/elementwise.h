#pragma once

#include "codegen/builder.h"

namespace fg::codegen {

/// An elementwise op, other than a check, on scalars or on vectors of one width. `from` is the
/// dtype of the last operand.
Value* emit_elementwise(Builder& b, ir::Op op, ir::DType result, ir::DType from,
                        llvm::ArrayRef<Value*> operands);

}  // namespace fg::codegen
