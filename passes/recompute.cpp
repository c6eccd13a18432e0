#include "passes/recompute.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;

constexpr NodeId no_source = -1;
constexpr int64_t min_expansion = 2;  // of a contraction's result over its operands
constexpr int max_chain = 32;

/// Time, counted in contractions. A contraction's `start` is one less than its `ready`.
struct Timing {
  int ready = 0;
  int start = std::numeric_limits<int>::max();
};

/// Elementwise ops and views are free to wait for their first user; other ops start when they can.
std::vector<Timing> find_timings(const ir::Graph& graph) {
  std::vector<Timing> timings(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    Timing& timing = timings[id];
    for (const NodeId operand : graph[id].operands) {
      timing.ready = std::max(timing.ready, timings[operand].ready);
    }
    if (!ir::is_elementwise(graph[id].op) && !ir::is_view(graph[id].op))
      timing.start = timing.ready;
    if (graph[id].op == Op::contract) ++timing.ready;
  }
  const auto is_due = [&](NodeId id) { timings[id].start = timings[id].ready; };
  for (const auto& output : graph.outputs) is_due(output.value);
  for (const auto& update : graph.updates) is_due(update.value);
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    for (const NodeId operand : graph[id].operands) {
      timings[operand].start = std::min(timings[operand].start, timings[id].start);
    }
  }
  return timings;
}

/// For each node that is an expanding contraction, or follows from one element by element without
/// waiting for another, that contraction.
std::vector<NodeId> find_sources(const ir::Graph& graph, const std::vector<Timing>& timings,
                                 int64_t min_bytes) {
  std::vector<NodeId> sources(graph.size(), no_source);
  std::vector<int> chain(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    if (node.op == Op::contract) {
      const int64_t operands =
          graph[node.operands[0]].type.bytes() + graph[node.operands[1]].type.bytes();
      if (node.type.bytes() >= std::max(min_bytes, min_expansion * operands)) sources[id] = id;
    } else if (ir::is_elementwise(node.op) || node.op == Op::reshape || node.op == Op::permute) {
      for (const NodeId operand : node.operands) {
        const NodeId source = sources[operand];
        if (source == no_source || timings[id].ready != timings[source].ready) continue;
        chain[id] = std::max(chain[id], chain[operand] + 1);
        sources[id] = chain[id] <= max_chain ? source : no_source;
      }
    }
  }
  return sources;
}

}  // namespace

ir::Graph recompute(const ir::Graph& graph, const ir::Target& target) {
  const std::vector<Timing> timings = find_timings(graph);
  const std::vector<NodeId> sources = find_sources(graph, timings, target.l2);
  std::vector<NodeId> first(graph.size()), again(graph.size(), no_source);
  ir::Graph result;
  const auto append = [&](ir::Node node) {
    result.nodes.push_back(std::move(node));
    return result.size() - 1;
  };
  const auto computed_again = [&](const auto& self, NodeId id) -> NodeId {
    if (again[id] != no_source) return again[id];
    ir::Node node = graph[id];
    for (NodeId& operand : node.operands) {
      const bool in_chain = sources[id] != id && sources[operand] != no_source;
      operand = in_chain ? self(self, operand) : first[operand];
    }
    return again[id] = append(std::move(node));
  };
  for (NodeId id = 0; id < graph.size(); ++id) {
    ir::Node node = graph[id];
    for (NodeId& operand : node.operands) {
      const NodeId source = sources[operand];
      // One contraction later can still share the source's loop; two cannot be relied on to.
      const bool late = source != no_source && timings[id].start > timings[source].ready + 1;
      operand = late ? computed_again(computed_again, operand) : first[operand];
    }
    first[id] = append(std::move(node));
  }
  for (const auto& [name, value] : graph.outputs) result.outputs.push_back({name, first[value]});
  for (const auto& [state, value] : graph.updates) {
    result.updates.push_back({first[state], first[value]});
  }
  return result;
}

}  // namespace fg::passes
