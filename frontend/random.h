// Random numbers are a pure function of the seed, the step, the call and the element's index. So
// they can be recomputed, and depend neither on threads nor on where a run was resumed.
#pragma once

#include "frontend/graph.h"

namespace fg {

/// Uniform u32.
Tensor random_bits(const Graph& graph, const Shape& shape, Where where = Where::current());
/// Uniform in (0, 1): never 0 and never 1.
Tensor rand(const Graph& graph, const Shape& shape, Where where = Where::current());
/// Standard normal.
Tensor randn(const Graph& graph, const Shape& shape, Where where = Where::current());
/// Uniform i32 in [0, high).
Tensor randint(const Graph& graph, int64_t high, const Shape& shape,
               Where where = Where::current());
/// Zeroes each element with probability p, and scales the others by 1 / (1 - p).
Tensor dropout(const Arg& x, double p);
/// An i32 position along the last axis, drawn with the probabilities softmax(logits).
Tensor categorical(const Arg& logits);

}  // namespace fg
