#pragma once

#include "ir/kernel.h"

namespace fg::passes {

/// Gives temporaries and scratch buffers their offsets. Two share bytes if they are never live at
/// the same time.
void plan_memory(ir::Module& module);

}  // namespace fg::passes
