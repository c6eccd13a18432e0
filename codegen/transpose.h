#pragma once

#include <vector>

#include "codegen/builder.h"

namespace fg::codegen {

/// Transposes a square of vectors, in registers.
void emit_transpose(Builder& b, std::vector<Value*>& vectors);

}  // namespace fg::codegen
