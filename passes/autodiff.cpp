#include "passes/autodiff.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/builder.h"
#include "passes/derivatives.h"

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;

/// The gradients of one scalar. It reads and extends the new graph, in which earlier `grad` nodes
/// are ordinary ops already, so gradients nest.
class ReverseSweep {
 public:
  ReverseSweep(ir::Builder& builder, NodeId y, const std::vector<NodeId>& xs)
      : builder_(builder), wanted_(y + 1) {
    NodeId first = y;
    for (const NodeId x : xs) {
      wanted_[x] = true;
      first = std::min(first, x);
    }
    for (NodeId id = first; id <= y; ++id) {
      wanted_[id] = wanted_[id] || (ir::passes_gradient(builder[id]) &&
                                    std::ranges::any_of(builder[id].operands,
                                                        [&](NodeId i) { return wanted_[i]; }));
    }
    gradients_[y] = builder.constant(builder.type(y), 1);
    for (NodeId id = y; id > first; --id) {
      if (gradients_.contains(id) && ir::passes_gradient(builder[id])) propagate(id);
    }
  }

  NodeId gradient(NodeId x) {
    const auto found = gradients_.find(x);
    return found != gradients_.end() ? found->second : builder_.constant(builder_.type(x), 0);
  }

 private:
  bool views_state(NodeId id) const {
    while (ir::is_view(builder_[id].op)) id = builder_[id].operands[0];
    return builder_[id].op == Op::state;
  }

  void propagate(NodeId id) {
    const ir::Node& node = builder_[id];
    // A state's gradient comes after the other operand's, which reads the state for the last time.
    // The update can then overwrite the state as its gradient is made.
    const bool reversed = node.op == Op::contract && views_state(node.operands[0]);
    std::vector<std::pair<NodeId, NodeId>> shares;
    int64_t start = 0;
    for (size_t turn = 0; turn < node.operands.size(); ++turn) {
      const size_t i = reversed ? 1 - turn : turn;
      const NodeId operand = node.operands[i];
      if (wanted_[operand]) {
        shares.emplace_back(operand, operand_gradient(builder_, id, gradients_[id], i, start));
      }
      if (node.op == Op::concat) start += builder_.shape(operand)[node.integers[0]];
    }
    for (const auto& [operand, share] : shares) {
      const auto [total, is_first] = gradients_.emplace(operand, share);
      if (!is_first) total->second = builder_.apply(Op::add, {total->second, share});
    }
  }

  ir::Builder& builder_;
  std::vector<bool> wanted_;
  std::unordered_map<NodeId, NodeId> gradients_;
};

}  // namespace

ir::Graph autodiff(const ir::Graph& graph) {
  // For each y, the xs that come before it. No other can influence it.
  std::map<NodeId, std::vector<NodeId>> requests;
  for (const ir::Node& node : graph.nodes) {
    if (node.op == Op::grad && node.operands[1] <= node.operands[0]) {
      requests[node.operands[0]].push_back(node.operands[1]);
    }
  }
  const std::vector<bool> targets = ir::gradient_targets(graph);
  ir::Builder builder;
  std::vector<NodeId> renumbered(graph.size());
  std::map<NodeId, ReverseSweep> sweeps;

  const auto expand = [&](NodeId y, NodeId x) {
    if (!sweeps.contains(y)) {
      std::vector<NodeId> xs = requests[y];
      for (NodeId& id : xs) id = renumbered[id];
      sweeps.try_emplace(y, builder, renumbered[y], xs);
    }
    return sweeps.at(y).gradient(renumbered[x]);
  };
  return ir::without_dead_nodes(ir::rebuild(graph, builder, [&](NodeId id, ir::Node node) {
    if (node.op != Op::grad) return renumbered[id] = builder.add(std::move(node));
    const NodeId gradient = expand(graph[id].operands[0], graph[id].operands[1]);
    // Gradients may share a node, but one that is differentiated against needs its own.
    const bool own_node = targets[id] || requests.contains(id);
    return renumbered[id] = own_node ? builder.add({Op::reshape, node.type, {gradient}}) : gradient;
  }));
}

}  // namespace fg::passes
