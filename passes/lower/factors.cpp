#include "passes/lower/factors.h"

#include <algorithm>
#include <numeric>

#include "passes/op_axes.h"

namespace fg::passes {

using ir::NodeId;
using ir::Op;

Factors::Factors(const ir::Graph& graph) : graph_(graph) {
  int dims = 0;
  for (const ir::Node& node : graph.nodes) {
    first_dim_.push_back(dims);
    dims += static_cast<int>(node.type.shape.size());
  }
  parent_.resize(dims);
  std::iota(parent_.begin(), parent_.end(), 0);
  cuts_.resize(dims);

  for (NodeId id = 0; id < graph.size(); ++id) unite_with_operands(id);
  for (const auto& [state, value] : graph.updates) {
    for (int dim = 0; dim < graph[state].type.shape.size(); ++dim) unite(state, dim, value, dim);
  }
  for (bool changed = true; changed;) {
    changed = false;
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (graph[id].op != Op::reshape) continue;
      changed |= share_cuts(id, graph[id].operands[0]);
      changed |= share_cuts(graph[id].operands[0], id);
    }
  }
}

ir::Shape Factors::of(NodeId node, int dim) const {
  ir::Shape factors;
  int64_t outer = graph_[node].type.shape[dim];
  const std::set<int64_t>& cuts = cuts_[class_of(node, dim)];
  for (auto cut = cuts.rbegin(); cut != cuts.rend(); outer = *cut++) {
    factors.push_back(outer / *cut);
  }
  if (outer > 1) factors.push_back(outer);
  return factors;
}

ir::Shape Factors::of(NodeId node) const {
  ir::Shape factors;
  for (int dim = 0; dim < graph_[node].type.shape.size(); ++dim) {
    std::ranges::copy(of(node, dim), std::back_inserter(factors));
  }
  return factors;
}

int Factors::class_of(NodeId node, int dim) const {
  int member = first_dim_[node] + dim;
  while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
  return member;
}

void Factors::unite(NodeId a, int dim_of_a, NodeId b, int dim_of_b) {
  parent_[class_of(a, dim_of_a)] = class_of(b, dim_of_b);
}

void Factors::unite_with_operands(NodeId id) {
  for (const OpAxis& axis : op_axes(graph_, id)) {
    std::pair<NodeId, int> last{id, axis.result};
    for (size_t i = 0; i < axis.operands.size(); ++i) {
      if (axis.operands[i] == no_dim) continue;
      const NodeId operand = graph_[id].operands[i];
      if (last.second != no_dim) unite(last.first, last.second, operand, axis.operands[i]);
      last = {operand, axis.operands[i]};
    }
  }
}

/// Splits the dimensions of `to` wherever `from`, its reshape, has a boundary that fits.
bool Factors::share_cuts(NodeId from, NodeId to) {
  const ir::Shape& shape = graph_[to].type.shape;
  const ir::Shape strides = ir::row_major_strides(shape);
  bool changed = false;
  for (const int64_t boundary : ir::row_major_strides(of(from))) {
    for (int dim = 0; dim < shape.size(); ++dim) {
      const int64_t cut = boundary / strides[dim];
      if (boundary % strides[dim] != 0 || cut <= 1 || cut >= shape[dim]) continue;
      std::set<int64_t>& cuts = cuts_[class_of(to, dim)];
      const auto nests_with = [&](int64_t other) { return other % cut == 0 || cut % other == 0; };
      if (shape[dim] % cut == 0 && std::ranges::all_of(cuts, nests_with)) {
        changed |= cuts.insert(cut).second;
      }
    }
  }
  return changed;
}

}  // namespace fg::passes
