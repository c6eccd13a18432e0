#pragma once

#include "ir/graph.h"

namespace fg::passes {

/// Folds constants, merges equal nodes, drops dead ones and applies the algebra in
/// passes/simplify/. It keeps the program's order, and may run before or after autodiff.
ir::Graph simplify(const ir::Graph& graph);

}  // namespace fg::passes
