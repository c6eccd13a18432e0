#pragma once

#include <vector>

#include "ir/graph.h"

namespace fg::passes {

inline constexpr int no_dim = -1;

/// Dimensions of one size that an op runs through together.
struct OpAxis {
  int result = no_dim;        // none if the op reduces along it
  std::vector<int> operands;  // the dimension of each, or none if it does not vary along the axis
  bool is_indexed = false;    // it is a table's rows, among which ids choose
};

/// The axes along which a piece of the op needs only those pieces of its operands. A reshape has
/// none, and neither has the dimension of an iota, a slice or a concat.
std::vector<OpAxis> op_axes(const ir::Graph& graph, ir::NodeId id);

}  // namespace fg::passes
