#include "passes/lower/storage.h"

#include <algorithm>

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;

constexpr int max_light_depth = 40;
constexpr int max_inlined_nodes = 128;  // keeps a nest's body, and the time to compile it, bounded

/// How a node's users see it, looking through views.
struct Demand {
  int uses = 0;
  bool repeated = false;   // each element is read many times, as under a broadcast
  bool in_memory = false;  // a user addresses it, so it cannot be an expression
  bool result = false;     // an output, or a state's next value
  bool is_ids = false;
  bool is_picked_factor = false;
};

/// Whether an operand of a contraction is a gather in which each id picks the factor of a whole
/// product. The contraction can then read the table as fast as it would a copy.
bool picks_whole_factors(const ir::Graph& graph, const ir::Node& product, int side) {
  const ir::Node& gather = graph[product.operands[side]];
  if (gather.op != Op::gather) return false;
  const ir::Einsum einsum = ir::parse_einsum(product.text);
  const std::string letters = einsum.left + einsum.right + einsum.result;
  const std::string_view own = side == 0 ? einsum.left : einsum.right;
  return std::ranges::all_of(own.substr(0, graph[gather.operands[1]].type.shape.size()),
                             [&](char letter) { return std::ranges::count(letters, letter) == 3; });
}

std::vector<Demand> find_demands(const ir::Graph& graph) {
  std::vector<Demand> demands(graph.size());
  for (const auto& output : graph.outputs) demands[output.value].result = true;
  for (const auto& update : graph.updates) demands[update.value].result = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const ir::Node& node = graph[id];
    const Demand own = demands[id];
    if (own.uses == 0 && !own.result) continue;
    const bool see_through = ir::is_view(node.op) && !own.result;
    for (int i = 0; i < node.operands.size(); ++i) {
      Demand& demand = demands[node.operands[i]];
      const bool is_ids = i == 1 && (node.op == Op::gather || ir::is_scatter(node.op));
      demand.uses = std::min(2, demand.uses + (see_through ? own.uses : 1));
      const bool is_picked = node.op == Op::contract && picks_whole_factors(graph, node, i);
      demand.is_ids |= is_ids || (see_through && own.is_ids);
      demand.is_picked_factor |= is_picked;
      demand.repeated |=
          node.op == Op::broadcast || node.op == Op::window || (see_through && own.repeated);
      demand.in_memory |= (node.op == Op::contract && !is_picked) ||
                          (node.op == Op::gather && i == 0) || (see_through && own.in_memory);
    }
  }
  return demands;
}

/// A light value takes a few cheap instructions and no full-size operand, as masks and random
/// numbers do. It is cheaper to compute again than to read.
std::vector<bool> find_light(const ir::Graph& graph) {
  std::vector<bool> light(graph.size());
  std::vector<int> depth(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    const bool cheap = ir::is_elementwise(node.op) && node.op != Op::check &&
                       (node.type.dtype != ir::DType::f32 || ir::info(node.op).cost <= 2);
    bool light_operands = true;
    for (const NodeId operand : node.operands) {
      light_operands = light_operands && light[operand];
      if (light[operand]) depth[id] = std::max(depth[id], depth[operand] + (cheap ? 1 : 0));
    }
    light[id] = node.op == Op::constant || node.op == Op::iota || node.op == Op::broadcast ||
                ((cheap || ir::is_view(node.op)) && light_operands && depth[id] <= max_light_depth);
  }
  return light;
}

/// Scalars and ids that no contraction leads to come first, with what they need. Checks then
/// precede all updates, and rates and keys are ready for whichever nest wants them.
/// Collectives count as contractions, which keeps them in one order on every rank.
void move_preliminaries_first(const ir::Graph& graph, const std::vector<Demand>& demands,
                              std::vector<NodeId>& order) {
  std::vector<bool> after_contraction(graph.size()), early(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    after_contraction[id] =
        graph[id].op == Op::contract || ir::is_collective(graph[id].op) ||
        std::ranges::any_of(graph[id].operands, [&](NodeId o) { return after_contraction[o]; });
  }
  for (const NodeId id : order) {
    early[id] = !after_contraction[id] &&
                (graph[id].op == Op::check || demands[id].is_ids || graph[id].type.elements() == 1);
  }
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!early[id]) continue;
    for (const NodeId operand : graph[id].operands) early[operand] = true;
  }
  std::ranges::sort(order, {}, [&](NodeId id) { return std::pair(!early[id], id); });
}

}  // namespace

std::vector<NodeId> choose_stored(const ir::Graph& graph, bool fuse) {
  const std::vector<Demand> demands = find_demands(graph);
  const std::vector<bool> light = find_light(graph);
  std::vector<int> inlined_nodes(graph.size()), contractions(graph.size());
  std::vector<NodeId> order;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    const Demand& demand = demands[id];
    int nodes = 1, products = 0;
    for (const NodeId operand : node.operands) {
      nodes += inlined_nodes[operand];
      if (node.op != Op::gather) products += contractions[operand];
    }
    const bool stored = [&] {
      if (demand.result) return true;
      if (demand.uses == 0 || node.op == Op::input || node.op == Op::state) return false;
      if (ir::is_view(node.op)) return nodes > max_inlined_nodes;
      if (demand.in_memory) return true;
      if (node.operands.empty()) return false;
      if (!fuse || node.op == Op::check || demand.is_ids) return true;
      if (!ir::is_elementwise(node.op) && node.op != Op::gather) return true;
      if (light[id] || demand.is_picked_factor) return false;
      // Storing what two contractions make lets a long sum of them accumulate as it goes.
      return demand.uses > 1 || demand.repeated || nodes > max_inlined_nodes || products > 1;
    }();
    if (stored) order.push_back(id);
    inlined_nodes[id] = stored || light[id] ? 0 : nodes;
    contractions[id] = node.op == Op::contract ? 1 : stored ? 0 : products;
  }
  move_preliminaries_first(graph, demands, order);
  return order;
}

}  // namespace fg::passes
