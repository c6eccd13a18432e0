#pragma once

#include "ir/graph.h"

namespace fg::passes {

/// Makes one contraction of many that share an operand and do not depend on each other, as the
/// steps of an unrolled loop often leave. Before autodiff, this joins their gradients too.
ir::Graph stack_products(const ir::Graph& graph);

}  // namespace fg::passes
