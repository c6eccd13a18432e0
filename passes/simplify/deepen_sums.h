#pragma once

#include "ir/graph.h"

namespace fg::passes {

/// Turns a sum of many shallow contractions, such as the gradient of a tensor that each step of an
/// unrolled loop uses, into one deep contraction of their stacked operands.
ir::Graph deepen_sums(ir::Graph graph);

}  // namespace fg::passes
