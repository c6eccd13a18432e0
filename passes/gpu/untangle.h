#pragma once

#include "ir/kernel.h"

namespace fg::passes {

/// Rewrites the nests that would keep a GPU's blocks waiting for one another:
///  - a scatter that adds into a small table becomes a masked sum for each of its rows;
///  - a nest that stores rows and also sums down their columns becomes two;
///  - the states among a nest of scalars are written by a nest of their own, as they must wait for
///    every check;
///  - a check computes the scalars that it needs, so that a step can start with it.
void untangle_nests(ir::Module& module);

}  // namespace fg::passes
