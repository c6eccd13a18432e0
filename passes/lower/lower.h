#pragma once

#include "ir/graph.h"
#include "ir/kernel.h"

namespace fg::passes {

/// Turns a graph without `grad` into a list of nests. Views become indices. With `fuse`, an
/// elementwise value that one op uses is computed inside that op's nest.
///
/// Outputs and next values go to temporaries, and copies at the end put them in their places.
ir::Module lower(const ir::Graph& graph, bool fuse);

}  // namespace fg::passes
