#include "ir/interpreter.h"

#include <algorithm>
#include <cmath>

#include "ir/builder.h"
#include "ir/error.h"

namespace fg::ir {
namespace {

class Interpreter {
 public:
  explicit Interpreter(const Graph& graph) : graph_(graph), values_(graph.size()) {}

  Interpretation run(const LeafReader& read, const Observer& observe) {
    // Central differences read values again long after their last use.
    const bool keep_all = std::ranges::count(graph_.nodes, Op::grad, &Node::op) > 0;
    std::vector<int> uses = use_counts(graph_);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Node& node = graph_[id];
      if (const auto bad = bad_id(node)) return {.bad_id = bad};
      values_[id] = is_named_leaf(node.op) ? read(node) : computed(id);
      if (observe) observe(id, values_[id]);
      for (const NodeId operand : node.operands) {
        if (--uses[operand] == 0 && !keep_all) values_[operand] = Value();
      }
    }
    Interpretation result;
    for (const Output& output : graph_.outputs) result.outputs.push_back(values_[output.value]);
    for (const Update& update : graph_.updates) result.updates.push_back(values_[update.value]);
    return result;
  }

 private:
  std::optional<BadId> bad_id(const Node& node) const {
    const std::optional<IdRange> range = id_range(graph_, node);
    if (!range) return std::nullopt;
    for (const Scalar& id : values_[range->ids]) {
      if (id.integer >= 0 && id.integer < range->bound) continue;
      if (node.op == Op::check) return BadId{id.integer, range->bound};
      // Compiled code would leave its buffer here, so the graph has no meaning to compare with.
      fail("{} meets the id {}, which is out of range and passed no check", info(node.op).name,
           id.integer);
    }
    return std::nullopt;
  }

  Value computed(NodeId id) {
    const Node& node = graph_[id];
    return node.op == Op::grad ? differences(node.operands[0], node.operands[1])
                               : evaluate(graph_, id, values_);
  }

  /// The nodes up to `y` that move when `x` does. Whatever is constant in a neighbourhood stays
  /// put, so that a nudge never crosses a jump.
  std::vector<NodeId> moved_by(NodeId x, NodeId y) const {
    std::vector<bool> moves(graph_.size());
    moves[x] = true;
    std::vector<NodeId> moved;
    for (NodeId id = x + 1; id <= y; ++id) {
      moves[id] = passes_gradient(graph_[id]) &&
                  std::ranges::any_of(graph_[id].operands, [&](NodeId i) { return moves[i]; });
      if (moves[id]) moved.push_back(id);
    }
    return moved;
  }

  Value differences(NodeId y, NodeId x) {
    const std::vector<NodeId> moved = moved_by(x, y);
    const auto y_at = [&](size_t i, double position) {
      values_[x][i].real = position;
      for (const NodeId id : moved) values_[id] = computed(id);
      return values_[y][0].real;
    };
    Value gradient(values_[x].size());
    for (size_t i = 0; i < gradient.size(); ++i) {
      const double center = values_[x][i].real, step = 1e-5 * std::max(1.0, std::abs(center));
      gradient[i].real = (y_at(i, center + step) - y_at(i, center - step)) / (2 * step);
      values_[x][i].real = center;
    }
    y_at(0, values_[x][0].real);
    return gradient;
  }

  const Graph& graph_;
  std::vector<Value> values_;
};

}  // namespace

void require_interpretable(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.type.elements() > max_interpreted_elements) {
      fail("{} is too large for the interpreter", to_string(node.type));
    }
  }
}

Interpretation interpret(const Graph& graph, const LeafReader& read, const Observer& observe) {
  require_interpretable(graph);
  return Interpreter(graph).run(read, observe);
}

}  // namespace fg::ir
