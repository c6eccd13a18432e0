#include "passes/simplify/deepen_sums.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "passes/stacking.h"

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;

/// From this depth on, adding to the result costs little beside the multiplications.
constexpr int64_t deep_enough = 256;

int64_t depth_of(const ir::Graph& graph, const ir::Node& contraction) {
  const ir::Einsum einsum = ir::parse_einsum(contraction.text);
  const ir::Shape& shape = graph[contraction.operands[0]].type.shape;
  int64_t depth = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (einsum.result.find(einsum.left[axis]) == std::string::npos) depth *= shape[axis];
  }
  return depth;
}

/// Equal terms of one sum but for their operands, the last first.
struct Terms {
  std::vector<NodeId> nodes;
  char letter = 0;
};

/// By the sum's last addition. Nothing else uses a term, or a sum on the way from it to there.
std::multimap<NodeId, Terms> find_terms(const ir::Graph& graph) {
  const std::vector<int> uses = ir::use_counts(graph);
  const std::vector<bool> targets = ir::gradient_targets(graph);
  std::map<NodeId, NodeId> roots;
  std::map<std::tuple<NodeId, std::string, ir::Shape>, std::vector<NodeId>> alike;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    const ir::Node& node = graph[id];
    if (node.op == Op::add) {
      const NodeId root = roots.try_emplace(id, id).first->second;
      for (const NodeId operand : node.operands) {
        if (uses[operand] == 1 && !targets[operand]) roots[operand] = root;
      }
    } else if (node.op == Op::contract && roots.contains(id) &&
               depth_of(graph, node) < deep_enough) {
      alike[{roots[id], node.text, graph[node.operands[0]].type.shape}].push_back(id);
    }
  }
  std::multimap<NodeId, Terms> found;
  for (const auto& [key, nodes] : alike) {
    const auto letter = stacking_letter(graph, nodes[0], nodes.size());
    if (letter) found.emplace(std::get<NodeId>(key), Terms{nodes, *letter});
  }
  return found;
}

}  // namespace

ir::Graph deepen_sums(ir::Graph graph) {
  const std::multimap<NodeId, Terms> sums = find_terms(graph);
  if (sums.empty()) return graph;
  std::set<NodeId> moved;
  for (const auto& [root, terms] : sums) moved.insert(terms.nodes.begin(), terms.nodes.end());

  ir::Builder builder;
  std::vector<NodeId> renumbered(graph.size());
  const auto as_one = [&](const Terms& terms) {
    const auto stacked = [&](int side) {
      std::vector<NodeId> parts = terms.nodes;
      for (NodeId& part : parts) part = renumbered[graph[part].operands[side]];
      return stack(builder, parts);
    };
    const auto [left, right, result] = ir::parse_einsum(graph[terms.nodes[0]].text);
    const NodeId first = stacked(0), second = stacked(1);
    return builder.contract(first, second, {terms.letter + left, terms.letter + right, result});
  };
  // The terms leave zeros behind, which the next round of rewriting drops.
  return ir::rebuild(graph, builder, [&](NodeId id, ir::Node node) {
    NodeId value =
        moved.contains(id) ? builder.constant(node.type, 0) : builder.add(std::move(node));
    for (auto [sum, end] = sums.equal_range(id); sum != end; ++sum) {
      value = builder.apply(Op::add, {value, as_one(sum->second)});
    }
    return renumbered[id] = value;
  });
}

}  // namespace fg::passes
