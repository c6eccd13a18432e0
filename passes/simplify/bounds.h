#pragma once

#include <functional>
#include <limits>

#include "ir/graph.h"

namespace fg::passes {

/// No element of an i32 or bool tensor lies outside these, whatever the inputs are.
struct Bounds {
  int64_t low = std::numeric_limits<int32_t>::min(), high = std::numeric_limits<int32_t>::max();
};

/// A node's bounds, from those of its operands.
Bounds bounds_of(const ir::Node& node, const std::function<Bounds(ir::NodeId)>& known);

}  // namespace fg::passes
