#pragma once

#include "ir/kernel.h"

namespace fg::passes {

/// Gives temporaries and scratch buffers their offsets. Two share bytes if they are never live at
/// the same time.
/// With `side_by_side`, the statements of a kernel may run at the same time.
void plan_memory(ir::Module& module, bool side_by_side = false);

}  // namespace fg::passes
