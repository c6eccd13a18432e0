// The float64 interpreter: the plainest statement of what a graph means, and the oracle for tests.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/graph.h"
#include "ir/value.h"

namespace fg::ir {

inline constexpr int64_t max_interpreted_elements = int64_t{1} << 27;

/// Throws if a tensor is larger than that.
void require_interpretable(const Graph& graph);

struct BadId {
  int64_t id = 0;
  int64_t bound = 0;
};

/// One step's results, in the order of the graph's lists. There are none after a bad id.
struct Interpretation {
  std::vector<Value> outputs, updates;
  std::optional<BadId> bad_id;
};

/// Gives the value of an input or a state.
using LeafReader = std::function<Value(const Node&)>;
/// Sees each node's value as it is computed.
using Observer = std::function<void(NodeId, const Value&)>;

/// A `grad` node is found by central differences, so it checks autodiff but is very slow.
Interpretation interpret(const Graph& graph, const LeafReader& read, const Observer& observe = {});

}  // namespace fg::ir
