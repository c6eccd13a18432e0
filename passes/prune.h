#pragma once

#include "ir/kernel.h"

namespace fg::passes {

/// Drops the stores that nothing reads, and those whose readers can compute the value again for
/// less than it costs to write and read it: from one full-size value, with a few instructions.
void prune_stores(ir::Module& module);

}  // namespace fg::passes
