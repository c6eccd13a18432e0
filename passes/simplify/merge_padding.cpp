#include "passes/simplify/merge_padding.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "ir/builder.h"

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;

/// Merges each sum once, at its root: doing so at every addition would take quadratic time.
class PaddingMerger {
 public:
  explicit PaddingMerger(const ir::Graph& graph)
      : graph_(graph), targets_(ir::gradient_targets(graph)), axes_(graph.size()) {
    const std::vector<int> uses = ir::use_counts(graph);
    const auto absorbable = [&](NodeId id) {
      return axes_[id] && !targets_[id] && (graph[id].op == Op::concat || uses[id] == 1);
    };
    for (NodeId id = 0; id < graph.size(); ++id) {
      const ir::Node& node = graph[id];
      if (node.op == Op::concat &&
          std::ranges::any_of(node.operands, [&](NodeId part) { return is_zero(part); })) {
        axes_[id] = node.integers[0];
      } else if (node.op == Op::add && std::ranges::all_of(node.operands, absorbable) &&
                 axes_[node.operands[0]] == axes_[node.operands[1]]) {
        axes_[id] = axes_[node.operands[0]];
        if (!targets_[id]) roots_.insert(id);
        for (const NodeId operand : node.operands) roots_.erase(operand);
      }
    }
  }

  bool idle() const { return roots_.empty(); }

  ir::Graph run() {
    std::vector<NodeId> renumbered(graph_.size());
    return ir::without_dead_nodes(ir::rebuild(graph_, builder_, [&](NodeId id, ir::Node node) {
      const auto parts = roots_.contains(id) ? disjoint_parts(id) : std::nullopt;
      return renumbered[id] =
                 parts ? joined(id, *parts, renumbered) : builder_.add(std::move(node));
    }));
  }

 private:
  using Parts = std::map<int64_t, NodeId>;  // by where they start

  bool is_zero(NodeId id) const {
    const ir::Node& node = graph_[id];
    return node.op == Op::constant && node.number == ir::Scalar{} && !targets_[id];
  }

  std::optional<Parts> disjoint_parts(NodeId root) const {
    const auto length = [&](NodeId id) { return graph_[id].type.shape[*axes_[root]]; };
    Parts parts;
    for (std::vector<NodeId> pending{root}; !pending.empty();) {
      const ir::Node& node = graph_[pending.back()];
      pending.pop_back();
      int64_t start = 0;
      for (const NodeId operand : node.operands) {
        if (node.op == Op::add) {
          pending.push_back(operand);
        } else if (!is_zero(operand) && !parts.emplace(start, operand).second) {
          return std::nullopt;
        }
        start += length(operand);
      }
    }
    const auto overlap = [&](const auto& a, const auto& b) {
      return a.first + length(a.second) > b.first;
    };
    if (std::ranges::adjacent_find(parts, overlap) != parts.end()) return std::nullopt;
    return parts;
  }

  NodeId joined(NodeId root, const Parts& parts, const std::vector<NodeId>& renumbered) {
    const int64_t axis = *axes_[root];
    std::vector<NodeId> operands;
    int64_t end = 0;
    const auto fill_up_to = [&](int64_t position) {
      ir::Type gap = graph_[root].type;
      gap.shape[axis] = position - end;
      if (position > end) operands.push_back(builder_.constant(gap, 0));
    };
    for (const auto& [start, part] : parts) {
      fill_up_to(start);
      operands.push_back(renumbered[part]);
      end = start + graph_[part].type.shape[axis];
    }
    fill_up_to(graph_[root].type.shape[axis]);
    return builder_.concat(operands, axis);
  }

  const ir::Graph& graph_;
  std::vector<bool> targets_;
  std::vector<std::optional<int64_t>> axes_;  // of each padded tensor, and each sum of them
  std::set<NodeId> roots_;
  ir::Builder builder_;
};

}  // namespace

ir::Graph merge_padding(ir::Graph graph) {
  if (PaddingMerger merger(graph); !merger.idle()) return merger.run();
  return graph;
}

}  // namespace fg::passes
