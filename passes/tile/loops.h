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

/// Makes a nest add its reductions to buffers, so that it can be taken a tile at a time. With more
/// than one partial, each thread has its own. Returns that nest; the rest goes to `tiled`.
ir::Nest accumulate_across_tiles(ir::Module& module, const ir::Nest& nest, int partials,
                                 TiledGroup& tiled);

/// Makes one axis of a nest run over the current tile of a loop axis.
void follow_loop(ir::Module& module, ir::Nest& nest, int axis, int loop, int64_t tile,
                 const std::function<bool(ir::BufferId)>& is_internal);

/// Applies a schedule, inside `depth` enclosing loop axes. Internal buffers shrink to one tile.
TiledGroup cut_into_tiles(ir::Module& module, std::span<const ir::Nest> nests, const Group& group,
                          const Schedule& schedule, std::span<const BufferUse> uses, int threads,
                          int depth);

}  // namespace fg::passes
