#pragma once

#include <functional>

#include "ir/graph.h"

namespace fg::testing {

/// Cuts down a graph for which `fails` holds, for as long as it still does.
ir::Graph shrink(ir::Graph graph, const std::function<bool(const ir::Graph&)>& fails);

}  // namespace fg::testing
