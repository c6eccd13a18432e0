#include "passes/distribute/seeds.h"

#include <algorithm>

#include "ir/error.h"

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;

Seeds seeds_of_batch(const ir::Graph& graph) {
  const Op source =
      std::ranges::count(graph.nodes, Op::batch, &ir::Node::op) ? Op::batch : Op::input;
  Seeds seeds;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Shape& shape = graph[id].type.shape;
    if (graph[id].op != source || shape.empty()) continue;
    if (seeds.forms.empty()) seeds.size = shape[0];
    if (shape[0] == seeds.size) seeds.forms[id] = Form::along(0);
  }
  if (seeds.forms.empty()) fail("to split a step by data, give it an input or mark its batch");
  return seeds;
}

/// A softmax shows as the maximum that keeps its exponentials finite.
std::optional<NodeId> last_softmax(const ir::Graph& graph) {
  std::vector<bool> needed(graph.size());
  if (!graph.outputs.empty()) needed[graph.outputs.front().value] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!needed[id]) continue;
    if (graph[id].op == Op::reduce_max && graph[id].type.dtype == ir::DType::f32) return id;
    for (const NodeId operand : graph[id].operands) needed[operand] = true;
  }
  return std::nullopt;
}

Seeds seeds_of_classes(const ir::Graph& graph) {
  const std::optional<NodeId> peak = last_softmax(graph);
  if (!peak) fail("to split a step by parameters, its first output must come from a softmax");
  const NodeId logits = graph[*peak].operands[0];
  const int dim = static_cast<int>(graph[*peak].integers.back());
  Seeds seeds{graph[logits].type.shape[dim]};
  const SplitRules rules(graph, seeds.size);

  std::vector<Form> forms(graph.size());
  forms[logits] = Form::along(dim);
  for (NodeId id = logits; id >= 0; --id) {
    if (!forms[id].is_split()) continue;
    if (graph[id].op == Op::state) seeds.forms[id] = forms[id];
    const std::optional<Placement> placement = rules.for_result(id, forms[id]);
    for (size_t i = 0; placement && i < placement->operands.size(); ++i) {
      if (placement->operands[i].is_split()) forms[graph[id].operands[i]] = placement->operands[i];
    }
  }
  if (seeds.forms.empty()) fail("to split a step by parameters, its classes must have weights");
  return seeds;
}

}  // namespace

Seeds find_seeds(const ir::Graph& graph, ir::Parallel parallel) {
  return parallel == ir::Parallel::data ? seeds_of_batch(graph) : seeds_of_classes(graph);
}

}  // namespace fg::passes
