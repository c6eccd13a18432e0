#include "frontend/random.h"

#include <cmath>
#include <numbers>

#include "frontend/ops.h"
#include "frontend/trace.h"
#include "ir/verify.h"

namespace fg {
namespace {

// The multipliers are those of SplitMix64 (Steele, Lea and Flood) and of MurmurHash3's finalizer.
constexpr uint64_t golden_ratio = 0x9e3779b97f4a7c15;
constexpr uint64_t key_multipliers[] = {0xbf58476d1ce4e5b9, 0x94d049bb133111eb};
constexpr uint32_t element_multipliers[] = {0x85ebca6b, 0xc2b2ae35};

Tensor folded(const Tensor& x, int shift) { return x ^ (x >> shift); }

/// A u32 scalar that differs with the seed, the clock and each call.
Tensor next_key(const Graph& graph) {
  Trace& t = graph.trace();
  auto& [clock, key, streams] = t.randomness;
  if (!key) {
    const Tensor seed = folded((graph.stored(setting::seed) + 1) * golden_ratio, 32);
    Tensor hash = seed + (clock ? t.tensor(*clock) : graph.step());
    for (const uint64_t multiplier : key_multipliers) hash = folded(hash * multiplier, 29);
    key = hash.id();
  }
  const uint64_t stream = (2 * streams++ + 1) * golden_ratio;
  return ((t.tensor(*key) * stream) >> 32).to(u32);
}

}  // namespace

Tensor random_bits(const Graph& graph, const Shape& shape, Where where) {
  graph.trace().at(where).located([&] { ir::verify(shape); });
  // The key plus a multiple of the element's index. Only the last addition has the full shape.
  Tensor bits = next_key(graph);
  const Shape strides = ir::row_major_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    Shape line(shape.size(), 1);
    line[axis] = shape[axis];
    const auto stride = static_cast<uint32_t>(strides[axis] * (golden_ratio >> 32));
    bits += graph.iota(line, static_cast<int>(axis)).to(u32) * stride;
  }
  for (const uint32_t multiplier : element_multipliers) bits = folded(bits, 15) * multiplier;
  return folded(bits, 16);
}

Tensor rand(const Graph& graph, const Shape& shape, Where where) {
  return ((random_bits(graph, shape, where) >> 9).to(i32) + 0.5) * 0x1p-23;
}

Tensor randn(const Graph& graph, const Shape& shape, Where where) {
  const Tensor radius = sqrt(-2 * log(rand(graph, shape, where)));
  return radius * cos(2 * std::numbers::pi * rand(graph, shape));
}

Tensor randint(const Graph& graph, int64_t high, const Shape& shape, Where where) {
  if (high < 1 || high > ir::max_axis_size) {
    graph.trace().at(where).fail("randint: {} is not between 1 and 2^31 - 1", high);
  }
  return ((random_bits(graph, shape, where).to(i64) * high) >> 32).to(i32);
}

Tensor dropout(const Arg& x, double p) {
  if (!(p >= 0 && p < 1)) x.trace().fail("dropout: {} is not in [0, 1)", p);
  if (p == 0) return x;
  const Tensor keep = random_bits(x.graph(), x.shape()) >= static_cast<uint32_t>(p * 0x1p32);
  return x * where(keep, x.graph().full({}, 1 / (1 - p)), 0);
}

Tensor categorical(const Arg& logits) {
  return argmax(logits - log(-log(rand(logits.graph(), logits.shape()))));
}

}  // namespace fg
