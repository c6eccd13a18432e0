#pragma once

#include "ir/graph.h"
#include "ir/target.h"

namespace fg::passes {

/// Where a contraction's result is far larger than its operands and is wanted again much later,
/// gives the late users their own copy of it and of the elementwise ops that follow it. Each copy
/// can then live one tile at a time. Nothing may merge common subexpressions afterwards.
ir::Graph recompute(const ir::Graph& graph, const ir::Target& target);

}  // namespace fg::passes
