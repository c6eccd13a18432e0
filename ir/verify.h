#pragma once

#include <span>

#include "ir/graph.h"

namespace fg::ir {

inline constexpr int max_rank = 12;
/// Positions along an axis are i32.
inline constexpr int64_t max_axis_size = (int64_t{1} << 31) - 1;
/// Far beyond memory, because fusion never stores some tensors whole.
inline constexpr int64_t max_elements = int64_t{1} << 48;

/// Throws unless every size is positive and the shape is within the limits above.
void verify(const Shape& shape, size_t most_axes = max_rank);

/// Whether `infer_type` reads `Node::type`, because the operands do not decide the result's.
bool needs_type(Op op);

/// The type of a node's result. Throws if the node does not suit its operands.
Type infer_type(const Node& node, std::span<const Type* const> operands);

/// Throws unless every node is well typed and follows its operands, and all names are distinct.
void verify(const Graph& graph);

}  // namespace fg::ir
