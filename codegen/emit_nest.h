#pragma once

#include "codegen/frame.h"

namespace fg::codegen {

/// Emits a nest as rolled loops around vectors, or as a register-tiled product where it is one.
void emit_nest(Frame& frame, const ir::Nest& nest);

}  // namespace fg::codegen
