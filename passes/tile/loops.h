#pragma once

#include <span>
#include <vector>

#include "passes/tile/cost.h"

namespace fg::passes {

/// A group cut into tiles.
struct TiledGroup {
  std::vector<ir::Nest> fills;     // before the loop: they clear the accumulators
  std::vector<ir::Loop> loops;     // outermost first, with empty bodies
  std::vector<ir::Nest> trip;      // the members, on one tile
  std::vector<ir::Nest> finishes;  // after the loop: the epilogues of accumulating members
};

/// Applies a schedule, inside `depth` enclosing loop axes. Internal buffers shrink to one tile.
TiledGroup cut_into_tiles(ir::Module& module, std::span<const ir::Nest> nests, const Group& group,
                          const Schedule& schedule, const CostModel& model, int threads, int depth);

}  // namespace fg::passes
