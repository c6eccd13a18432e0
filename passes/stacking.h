// What the passes that turn many small contractions into one have in common.
#pragma once

#include <optional>
#include <vector>

#include "ir/builder.h"

namespace fg::passes {

/// Fewer contractions than this do better where they are, beside their producers and consumers.
inline constexpr size_t fewest_stacked = 4;

/// A letter for the axis that tells the contractions apart, if so many of them have room for one.
std::optional<char> stacking_letter(const ir::Graph& graph, ir::NodeId contraction, size_t count);

/// Tensors of one type, along a new first axis.
ir::NodeId stack(ir::Builder& builder, std::vector<ir::NodeId> parts);

}  // namespace fg::passes
