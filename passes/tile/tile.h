#pragma once

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::passes {

struct TileOptions {
  bool fuse = true;            // otherwise every nest has a loop of its own
  bool choose_threads = true;  // otherwise the plan is for all of the target's threads
};

/// Fuses in the caches, and shares the work out: cuts the list of nests into the groups that the
/// cost model likes best, and puts each inside a loop over tiles of the axes that it shares.
void tile_nests(ir::Module& module, const ir::Target& target, TileOptions options);

}  // namespace fg::passes
