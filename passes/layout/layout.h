#pragma once

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::passes {

/// Chooses the axis that each nest puts into vector lanes, and with it the order of each free
/// buffer's dimensions, so that little is transposed and few lanes are idle. Rows are padded to
/// start on cache lines and to spread over the cache's sets.
void choose_layouts(ir::Module& module, const ir::Target& target);

}  // namespace fg::passes
