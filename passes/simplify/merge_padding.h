#pragma once

#include "ir/graph.h"

namespace fg::passes {

/// Turns a sum of zero-padded tensors that do not overlap into one concat. Such sums are the
/// gradients of tensors that were cut into slices.
ir::Graph merge_padding(ir::Graph graph);

}  // namespace fg::passes
