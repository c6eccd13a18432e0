#pragma once

#include <map>

#include "ir/partition.h"
#include "passes/distribute/form.h"

namespace fg::passes {

/// The axis to split, and the nodes from which it spreads.
struct Seeds {
  int64_t size = 1;
  std::map<ir::NodeId, Form> forms;
};

/// For data, axis 0 of what is marked as the batch, or else of the inputs. For parameters, the axis
/// of the last softmax before the first output, in the states that it comes from. Fails if the
/// graph has no such axis.
Seeds find_seeds(const ir::Graph& graph, ir::Parallel parallel);

}  // namespace fg::passes
