#pragma once

#include <vector>

#include "ir/graph.h"

namespace fg::passes {

/// The nodes that get a buffer and a nest of their own, in the order in which to compute them.
/// Every other node is computed inside each of its users. Without `fuse` those are only the views
/// and the constants.
std::vector<ir::NodeId> choose_stored(const ir::Graph& graph, bool fuse);

}  // namespace fg::passes
