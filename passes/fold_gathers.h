#pragma once

#include "ir/graph.h"

namespace fg::passes {

/// Multiplies a table by a matrix before its rows are gathered instead of after, where that at
/// least halves the work. Before autodiff, it shrinks the backward pass as well.
ir::Graph fold_gathers(const ir::Graph& graph);

}  // namespace fg::passes
