#include "passes/stack_products.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "passes/stacking.h"

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;

/// Equal contractions but for the operand on one side.
struct Siblings {
  std::vector<NodeId> products;
  int side = 0;
  char letter = 0;  // of the axis along which those operands are stacked
};

/// For each node, the first that is the same view of the same tensor.
std::vector<NodeId> first_equal_views(const ir::Graph& graph, const std::vector<bool>& targets) {
  std::vector<NodeId> first(graph.size());
  std::map<std::tuple<Op, NodeId, ir::Shape, std::vector<int64_t>>, NodeId> known;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    first[id] = id;
    if (!ir::is_view(node.op) || targets[id]) continue;
    const std::tuple key(node.op, first[node.operands[0]], node.type.shape, node.integers);
    first[id] = known.try_emplace(key, id).first->second;
  }
  return first;
}

class ProductStacker {
 public:
  explicit ProductStacker(const ir::Graph& graph)
      : graph_(graph), targets_(ir::gradient_targets(graph)), renumbered_(graph.size(), absent) {
    for (const int side : {0, 1}) find_siblings(side);
  }

  ir::Graph run() {
    if (families_.empty()) return graph_;
    for (NodeId id = 0; id < graph_.size(); ++id) emit_with_ancestors(id);
    ir::Graph result = builder_.graph(graph_.outputs, graph_.updates);
    for (auto& [name, value] : result.outputs) value = renumbered_[value];
    for (ir::Update& update : result.updates)
      update = {renumbered_[update.state], renumbered_[update.value]};
    return ir::without_dead_nodes(result);
  }

 private:
  static constexpr NodeId absent = -1;

  /// A contraction's level is the most contractions on a path to it. Those of one level cannot
  /// depend on each other, and joining them makes no cycle.
  void find_siblings(int side) {
    const std::vector<NodeId> first = first_equal_views(graph_, targets_);
    std::vector<int> levels(graph_.size());
    std::map<std::tuple<int, NodeId, std::string, ir::Shape>, std::vector<NodeId>> alike;
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const ir::Node& node = graph_[id];
      for (const NodeId operand : node.operands) levels[id] = std::max(levels[id], levels[operand]);
      if (node.op != Op::contract) continue;
      ++levels[id];
      if (family_of_.contains(id)) continue;
      alike[{levels[id], first[node.operands[1 - side]], node.text, node.type.shape}].push_back(id);
    }
    for (const auto& [key, products] : alike) {
      const auto letter = stacking_letter(graph_, products[0], products.size());
      if (!letter || !pays({products, side})) continue;
      for (const NodeId id : products) family_of_[id] = families_.size();
      families_.push_back({products, side, *letter});
    }
  }

  /// Stacking copies each operand, if they are not in one tensor yet, and saves a pass over the
  /// shared one for each.
  bool pays(const Siblings& family) const {
    const auto elements = [&](int side) {
      return graph_[graph_[family.products[0]].operands[side]].type.elements();
    };
    const std::vector<NodeId> parts = operands(family.products, family.side);
    return elements(family.side) <= elements(1 - family.side) || as_slices(parts) ||
           are_gathers(parts);
  }

  std::vector<NodeId> operands(std::vector<NodeId> nodes, int position) const {
    for (NodeId& id : nodes) id = graph_[id].operands[position];
    return nodes;
  }

  bool are_all(const std::vector<NodeId>& nodes, Op op) const {
    return std::ranges::all_of(nodes,
                               [&](NodeId id) { return graph_[id].op == op && !targets_[id]; });
  }

  bool share_first_operand(const std::vector<NodeId>& nodes) const {
    return std::ranges::count(operands(nodes, 0), graph_[nodes[0]].operands[0]) == nodes.size();
  }

  bool are_gathers(const std::vector<NodeId>& parts) const {
    return are_all(parts, Op::gather) && share_first_operand(parts);
  }

  /// The first slice, if the parts are consecutive positions along one axis, without that axis.
  const ir::Node* as_slices(const std::vector<NodeId>& parts) const {
    if (!are_all(parts, Op::reshape)) return nullptr;
    const std::vector<NodeId> slices = operands(parts, 0);
    if (!are_all(slices, Op::slice) || !share_first_operand(slices)) return nullptr;
    const ir::Node& first = graph_[slices[0]];
    const int64_t axis = first.integers[0];
    ir::Shape layer = graph_[parts[0]].type.shape;
    if (axis > std::ssize(layer)) return nullptr;
    layer.insert(layer.begin() + axis, 1);
    for (int64_t i = 0; i < std::ssize(slices); ++i) {
      const ir::Node& slice = graph_[slices[i]];
      if (slice.type.shape != layer || slice.integers != std::vector{axis, first.integers[1] + i}) {
        return nullptr;
      }
    }
    return &first;
  }

  /// The parts in one tensor, and the axis of it that tells them apart.
  std::pair<NodeId, int64_t> stacked(std::vector<NodeId> parts) {
    if (const ir::Node* first = as_slices(parts)) {
      const int64_t axis = first->integers[0];
      const NodeId whole = renumbered_[first->operands[0]];
      return {builder_.slice(whole, axis, first->integers[1], std::ssize(parts)), axis};
    }
    const bool gathers = are_gathers(parts);
    std::vector<NodeId> layers = gathers ? operands(parts, 1) : parts;
    for (NodeId& layer : layers) layer = renumbered_[layer];
    const NodeId all = stack(builder_, layers);
    if (!gathers) return {all, 0};
    return {builder_.apply(Op::gather, {renumbered_[graph_[parts[0]].operands[0]], all}), 0};
  }

  void emit(const Siblings& family) {
    ir::Node node = graph_[family.products[0]];
    const auto [all, axis] = stacked(operands(family.products, family.side));
    for (NodeId& operand : node.operands) operand = renumbered_[operand];
    node.operands[family.side] = all;
    ir::Einsum einsum = ir::parse_einsum(node.text);
    (family.side == 0 ? einsum.left : einsum.right).insert(axis, 1, family.letter);
    einsum.result.insert(0, 1, family.letter);
    const NodeId whole = builder_.contract(node.operands[0], node.operands[1], einsum);
    for (int64_t i = 0; i < std::ssize(family.products); ++i) {
      renumbered_[family.products[i]] =
          builder_.reshape(builder_.slice(whole, 0, i, 1), node.type.shape);
    }
  }

  /// A family takes the place of its first member, so the others' operands move ahead of that.
  void emit_with_ancestors(NodeId root) {
    for (std::vector<NodeId> pending{root}; !pending.empty();) {
      const NodeId id = pending.back();
      if (renumbered_[id] != absent) {
        pending.pop_back();
        continue;
      }
      const auto family = family_of_.find(id);
      const bool alone = family == family_of_.end();
      const size_t waiting = pending.size();
      for (const NodeId member : alone ? std::vector{id} : families_[family->second].products) {
        for (const NodeId operand : graph_[member].operands) {
          if (renumbered_[operand] == absent) pending.push_back(operand);
        }
      }
      std::reverse(pending.begin() + static_cast<int64_t>(waiting), pending.end());
      if (pending.size() > waiting) continue;
      if (alone) {
        ir::Node node = graph_[id];
        for (NodeId& operand : node.operands) operand = renumbered_[operand];
        renumbered_[id] = builder_.add(std::move(node));
      } else {
        emit(families_[family->second]);
      }
    }
  }

  const ir::Graph& graph_;
  std::vector<bool> targets_;  // a `grad` asks for these, so no product may bypass them
  std::vector<Siblings> families_;
  std::map<NodeId, size_t> family_of_;
  ir::Builder builder_;
  std::vector<NodeId> renumbered_;
};

}  // namespace

ir::Graph stack_products(const ir::Graph& graph) { return ProductStacker(graph).run(); }

}  // namespace fg::passes
