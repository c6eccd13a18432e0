#include "training/blame.h"

#include <algorithm>
#include <limits>

namespace fg::training {
namespace {

using ir::NodeId;
using ir::Op;

/// Constants are not watched: infinite ones are meant, as in masks.
bool is_watched(const ir::Node& node) { return node.type.dtype == f32 && node.op != Op::constant; }

/// The graph without updates, and with an output named after the id of each watched node up to its
/// first output: the number of its elements that are not finite.
ir::Graph with_probes(const ir::Graph& watched) {
  const NodeId last = watched.outputs.front().value;
  ir::Graph graph{.nodes = {watched.nodes.begin(), watched.nodes.begin() + last + 1}};
  const auto add = [&graph](ir::Node node) {
    graph.nodes.push_back(std::move(node));
    return graph.size() - 1;
  };
  for (NodeId id = 0; id <= last; ++id) {
    if (!is_watched(watched[id])) continue;
    const Type flat{f32, {watched[id].type.elements()}}, flags{boolean, flat.shape};
    const NodeId size = add({Op::abs, flat, {add({Op::reshape, flat, {id}})}});
    const NodeId most = add({Op::constant, flat, {}, {}, {std::numeric_limits<float>::max()}});
    const NodeId faulty = add({Op::bit_not, flags, {add({Op::le, flags, {size, most}})}});
    const NodeId count = add({Op::reduce_sum, {f32, {1}}, {add({Op::cast, flat, {faulty}})}, {0}});
    graph.outputs.push_back({std::to_string(id), count});
  }
  return graph;
}

/// The last parameter that goes into a node tells which layer it is in.
std::string nearest_parameter(const ir::Graph& graph, const Weights& weights, NodeId node) {
  std::vector<bool> feeds(node + 1);
  feeds[node] = true;
  for (NodeId id = node; id >= 0; --id) {
    if (!feeds[id]) continue;
    if (graph[id].op == Op::state && weights.role(graph[id].text) == Role::parameter) {
      return fmt::format(" after '{}'", graph[id].text);
    }
    for (const NodeId operand : graph[id].operands) feeds[operand] = true;
  }
  return "";
}

CompileOptions unsplit(CompileOptions options) {
  options.parallel = Parallel::none;
  return options;
}

}  // namespace

Blame::Blame(Program& watched)
    : graph_(watched.graph()),
      probe_(with_probes(graph_), watched.weights(), unsplit(watched.options())) {}

std::optional<std::string> Blame::find_origin() {
  const Results& results = probe_();
  const auto is_faulty = [&](NodeId id) {
    return is_watched(graph_[id]) && results[std::to_string(id)].item() > 0;
  };
  NodeId id = graph_.outputs.front().value;
  if (!is_faulty(id)) return std::nullopt;
  while (std::ranges::any_of(graph_[id].operands, is_faulty)) {
    id = *std::ranges::find_if(graph_[id].operands, is_faulty);
  }
  return fmt::format("the op {} of {}{}", info(graph_[id].op).name, to_string(graph_[id].type),
                     nearest_parameter(graph_, probe_.weights(), id));
}

}  // namespace fg::training
