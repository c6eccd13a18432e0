#pragma once

#include <set>
#include <vector>

#include "ir/graph.h"

namespace fg::passes {

/// Splits every dimension into factors, outermost first, such that a reshape only regroups them.
/// Dimensions that ops match up get the same factors. A size of one has none.
class Factors {
 public:
  explicit Factors(const ir::Graph& graph);

  ir::Shape of(ir::NodeId node, int dim) const;
  /// The factors of all the node's dimensions.
  ir::Shape of(ir::NodeId node) const;

 private:
  int class_of(ir::NodeId node, int dim) const;
  void unite(ir::NodeId a, int dim_of_a, ir::NodeId b, int dim_of_b);
  void unite_with_operands(ir::NodeId id);
  bool share_cuts(ir::NodeId from, ir::NodeId to);

  const ir::Graph& graph_;
  std::vector<int> first_dim_;           // of each node, among all dimensions
  mutable std::vector<int> parent_;      // union-find over all dimensions
  std::vector<std::set<int64_t>> cuts_;  // for each class: the strides at which it is split
};

}  // namespace fg::passes
