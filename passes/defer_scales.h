#pragma once

#include "ir/graph.h"

namespace fg::passes {

/// Rewrites (x * s) @ w as (x @ w) * s where s is constant along the summed axes and the product is
/// no larger than x. Done before autodiff, that saves passes over x in both directions.
ir::Graph defer_scales(const ir::Graph& graph);

}  // namespace fg::passes
