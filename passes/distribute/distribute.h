#pragma once

#include "ir/graph.h"
#include "ir/partition.h"

namespace fg::passes {

/// One rank's part of a step that has no `grad` left. Inputs and outputs stay whole. A state that
/// comes out with fewer rows stands for the rank's `computed_share_of` them. All ranks' graphs have
/// the same collectives in the same order, so no later pass may merge or drop one.
ir::Graph distribute(const ir::Graph& graph, const ir::Partition& partition);

}  // namespace fg::passes
