#include "passes/distribute/bundle.h"

#include <algorithm>
#include <numeric>
#include <span>
#include <tuple>

#include "ir/builder.h"

namespace fg::passes {
namespace {

using ir::NodeId;

/// Past this a message's latency no longer matters, and an axis could grow too long.
constexpr int64_t most_bundled_elements = int64_t{1} << 24;
/// Parts that are multiples of this many elements go first, where they start on cache lines.
constexpr int64_t line_elements = 16;

/// For each node, the most collectives on a path to it, itself included.
std::vector<int> rounds_of(const ir::Graph& graph) {
  std::vector<int> rounds(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph[id].operands) {
      rounds[id] = std::max(rounds[id], rounds[operand]);
    }
    if (ir::is_collective(graph[id].op)) ++rounds[id];
  }
  return rounds;
}

class Bundler {
 public:
  explicit Bundler(const ir::Graph& graph)
      : graph_(graph), rounds_(rounds_of(graph)), copies_(graph.size()) {}

  ir::Graph run() {
    std::vector<NodeId> order(graph_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](NodeId id) {
      const bool is_ragged = is_message(id) && graph_[id].type.elements() % line_elements != 0;
      return std::tuple(group_of(id), is_ragged, id);
    });
    for (std::span<const NodeId> rest = order; !rest.empty();) {
      const size_t count = is_message(rest[0]) ? bundle_length(rest) : 1;
      count > 1 ? add_bundle(rest.first(count)) : add_alone(rest[0]);
      rest = rest.subspan(count);
    }
    ir::Graph result = b_.graph(graph_.outputs, graph_.updates);
    for (ir::Output& output : result.outputs) output.value = copies_[output.value];
    for (ir::Update& update : result.updates) {
      update = {copies_[update.state], copies_[update.value]};
    }
    return result;
  }

 private:
  bool is_message(NodeId id) const { return ir::is_collective(graph_[id].op); }

  /// A round opens with its collectives, kind by kind.
  std::tuple<int, bool, ir::Op, ir::DType> group_of(NodeId id) const {
    if (!is_message(id)) return {rounds_[id], true, {}, {}};
    return {rounds_[id], false, graph_[id].op, graph_[id].type.dtype};
  }

  size_t bundle_length(std::span<const NodeId> nodes) const {
    size_t count = 1;
    for (int64_t elements = graph_[nodes[0]].type.elements(); count < nodes.size(); ++count) {
      elements += graph_[nodes[count]].type.elements();
      if (group_of(nodes[count]) != group_of(nodes[0]) || elements > most_bundled_elements) break;
    }
    return count;
  }

  void add_alone(NodeId id) {
    ir::Node node = graph_[id];
    for (NodeId& operand : node.operands) operand = copies_[operand];
    copies_[id] = b_.add(std::move(node));
  }

  void add_bundle(std::span<const NodeId> members) {
    std::vector<NodeId> parts;
    for (const NodeId id : members) {
      parts.push_back(b_.reshape(copies_[graph_[id].operands[0]], {graph_[id].type.elements()}));
    }
    const NodeId all = b_.apply(graph_[members[0]].op, {b_.concat(std::move(parts), 0)});
    int64_t start = 0;
    for (const NodeId id : members) {
      const ir::Type& type = graph_[id].type;
      copies_[id] = b_.reshape(b_.slice(all, 0, start, type.elements()), type.shape);
      start += type.elements();
    }
  }

  const ir::Graph& graph_;
  std::vector<int> rounds_;
  std::vector<NodeId> copies_;
  ir::Builder b_;
};

}  // namespace

ir::Graph bundle_collectives(const ir::Graph& graph) { return Bundler(graph).run(); }

}  // namespace fg::passes
