#pragma once

#include "ir/graph.h"

namespace fg::passes {

/// Orders a graph in rounds, each of which computes all that it can before any rank has to wait,
/// and joins the collectives between two rounds into as few as their ops and dtypes allow.
ir::Graph bundle_collectives(const ir::Graph& graph);

}  // namespace fg::passes
