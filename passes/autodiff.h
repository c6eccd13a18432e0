#pragma once

#include "ir/graph.h"

namespace fg::passes {

/// Replaces `grad` nodes by ordinary ops, with one reverse sweep for all that share a y. The sweep
/// stands where the first of them stood, and visits the forward ops last to first.
ir::Graph autodiff(const ir::Graph& graph);

}  // namespace fg::passes
