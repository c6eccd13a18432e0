#pragma once

#include <span>
#include <string>
#include <vector>

#include "passes/gpu/block_cost.h"
#include "passes/tile/group.h"

namespace fg::passes {

/// Nests that share one loop over tiles, each trip of which is a block.
struct Task {
  struct TiledAxis {
    ir::LoopAxis loop;
    std::vector<int> own;  // each nest's axis for it
  };
  std::vector<int> nests;
  std::vector<TiledAxis> axes;
  double block_cycles = 0;
};

/// Cuts the nests into the tasks that the cost model likes best, in an order in which they can run.
/// A loop that is already formed is a task of its own.
std::vector<Task> choose_tasks(const ir::Block& statements, std::span<const Footprint> footprints,
                               const ir::Target& target, bool fuse);

}  // namespace fg::passes
