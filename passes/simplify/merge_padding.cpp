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
      const auto segments = roots_.contains(id) ? segments_of(id) : std::nullopt;
      return renumbered[id] =
                 segments ? joined(id, *segments, renumbered) : builder_.add(std::move(node));
    }));
  }

 private:
  /// Where parts overlap this much, the pieces of them would outnumber them too far.
  static constexpr size_t most_pieces_of_a_part = 16;

  struct Part {
    NodeId node;
    int64_t start, stop;
  };
  /// The parts that cover each stretch of the axis, by its start. The last marks the axis's end.
  using Segments = std::map<int64_t, std::vector<Part>>;

  bool is_zero(NodeId id) const {
    const ir::Node& node = graph_[id];
    return node.op == Op::constant && node.number == ir::Scalar{} && !targets_[id];
  }

  std::vector<Part> parts_of(NodeId root) const {
    std::vector<Part> parts;
    for (std::vector<NodeId> pending{root}; !pending.empty();) {
      const ir::Node& node = graph_[pending.back()];
      pending.pop_back();
      int64_t start = 0;
      for (const NodeId operand : node.operands) {
        const int64_t stop = start + graph_[operand].type.shape[*axes_[root]];
        if (node.op == Op::add) {
          pending.push_back(operand);
        } else if (!is_zero(operand)) {
          parts.push_back({operand, start, stop});
        }
        start = stop;
      }
    }
    return parts;
  }

  std::optional<Segments> segments_of(NodeId root) const {
    const std::vector<Part> parts = parts_of(root);
    Segments segments{{0, {}}, {graph_[root].type.shape[*axes_[root]], {}}};
    for (const Part& part : parts) segments.insert({{part.start, {}}, {part.stop, {}}});
    size_t pieces = 0;
    for (const Part& part : parts) {
      for (auto segment = segments.find(part.start); segment->first < part.stop; ++segment) {
        if (++pieces > most_pieces_of_a_part * parts.size()) return std::nullopt;
        segment->second.push_back(part);
      }
    }
    return segments;
  }

  NodeId joined(NodeId root, const Segments& segments, const std::vector<NodeId>& renumbered) {
    const int64_t axis = *axes_[root];
    std::vector<NodeId> sums;
    for (auto segment = segments.begin(); std::next(segment) != segments.end(); ++segment) {
      const auto& [start, parts] = *segment;
      ir::Type type = graph_[root].type;
      type.shape[axis] = std::next(segment)->first - start;
      std::optional<NodeId> sum;
      for (const Part& part : parts) {
        const NodeId piece =
            builder_.slice(renumbered[part.node], axis, start - part.start, type.shape[axis]);
        sum = sum ? builder_.apply(Op::add, {*sum, piece}) : piece;
      }
      sums.push_back(sum ? *sum : builder_.constant(type, 0));
    }
    return builder_.concat(sums, axis);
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
