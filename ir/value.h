// Whole tensors in the interpreter's precision, and what each op does to them.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "ir/graph.h"

namespace fg::ir {

/// Row-major elements.
using Value = std::vector<Scalar>;

/// Convert from and to the dense form that compiled programs use.
Value load(const Type& type, const std::byte* bytes);
void store(const Value& value, DType dtype, std::byte* bytes);

/// The result of any node but an input, a state or a `grad`. `values` holds its operands' by their
/// ids, and any ids among them must be in range.
Value evaluate(const Graph& graph, NodeId id, std::span<const Value> values);

}  // namespace fg::ir
