#pragma once

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::passes {

/// Where a reduction has too few results to keep a GPU busy, cuts its longest axis into parts. One
/// nest reduces each part into a buffer, and another combines them in a fixed order.
void split_reductions(ir::Module& module, const ir::Target& target);

}  // namespace fg::passes
