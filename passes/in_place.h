#pragma once

#include "ir/kernel.h"

namespace fg::passes {

/// Removes copies by computing their sources where they were to be copied. A state is overwritten
/// only after the last read of its old value, and after the last check.
void compute_in_place(ir::Module& module);

}  // namespace fg::passes
