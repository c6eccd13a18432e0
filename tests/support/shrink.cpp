#include "tests/support/shrink.h"

#include <algorithm>

#include "ir/builder.h"
#include "passes/autodiff.h"

namespace fg::testing {
namespace {

using ir::Graph;
using ir::NodeId;

/// Changes the graph at one node, or says that it cannot.
using Cut = bool (*)(Graph&, NodeId);

bool make_only_output(Graph& graph, NodeId id) {
  graph.outputs = {{"y", id}};
  graph.updates.clear();
  return true;
}

bool drop_result(Graph& graph, NodeId id) {
  const size_t dropped = std::erase_if(graph.outputs, [&](auto& o) { return o.value == id; }) +
                         std::erase_if(graph.updates, [&](auto& u) { return u.value == id; });
  return dropped > 0;
}

bool make_input(Graph& graph, NodeId id) {
  if (graph[id].operands.empty()) return false;
  std::string name = "cut" + std::to_string(id);
  while (std::ranges::count(graph.nodes, name, &ir::Node::text) > 0) name += "'";
  graph.nodes[id] = {.op = ir::Op::input, .type = graph[id].type, .text = name};
  return true;
}

bool bypass(Graph& graph, NodeId id) {
  const auto& operands = graph[id].operands;
  const auto same =
      std::ranges::find(operands, graph[id].type, [&](NodeId i) { return graph[i].type; });
  if (same == operands.end() || graph[id].op == ir::Op::check) return false;
  const NodeId operand = *same;
  for (ir::Node& node : graph.nodes) std::ranges::replace(node.operands, id, operand);
  return true;
}

}  // namespace

Graph shrink(Graph graph, const std::function<bool(const Graph&)>& fails) {
  if (Graph expanded = passes::autodiff(graph); fails(expanded)) graph = std::move(expanded);
  const auto weight = [](const Graph& g) {
    const auto computed =
        std::ranges::count_if(g.nodes, [](auto& n) { return !n.operands.empty(); });
    return g.nodes.size() + computed + g.outputs.size() + g.updates.size();
  };
  for (size_t before = 0; before != weight(graph);) {
    before = weight(graph);
    for (const Cut cut : {drop_result, make_only_output, make_input, bypass}) {
      // The earliest output that fails and the latest inputs that fail cut the most at once.
      for (NodeId turn = 0; turn < graph.size(); ++turn) {
        Graph smaller = graph;
        if (!cut(smaller, cut == make_only_output ? turn : graph.size() - 1 - turn)) continue;
        smaller = ir::without_dead_nodes(smaller);
        if (weight(smaller) < weight(graph) && fails(smaller)) graph = std::move(smaller);
      }
    }
  }
  return graph;
}

}  // namespace fg::testing
