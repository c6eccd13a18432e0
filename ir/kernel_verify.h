#pragma once

#include "ir/kernel.h"

namespace fg::ir {

/// Throws unless every nest is well typed, uses only what is in scope and complete, and keeps the
/// first and the last tile of each loop inside its buffers.
void verify(const Module& module);

}  // namespace fg::ir
