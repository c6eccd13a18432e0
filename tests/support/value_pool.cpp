#include "tests/support/value_pool.h"

#include <algorithm>
#include <cmath>

namespace fg::testing {
namespace {

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](int64_t a, int64_t b) { return a == b || a == 1; });
}

/// Brings a large value back to a size at which later ops lose little precision.
Drawn tamed(const Drawn& v) {
  if (v.bound <= 4) return v;
  return {tanh(v.x * (1 / std::sqrt(v.bound))), 1, false, v.smooth};
}

}  // namespace

int64_t ValuePool::size(int64_t others) {
  static constexpr std::array<int64_t, 20> sizes{1,  2,  3,  4,  5,  6,   7,   8,   12,  16,
                                                 17, 27, 32, 33, 64, 100, 128, 200, 512, 1001};
  const int64_t fitting = std::ranges::upper_bound(sizes, elements_ / others) - sizes.begin();
  return sizes[below(std::max<int64_t>(fitting, 1))];
}

Shape ValuePool::shape() {
  Shape shape;
  for (int rank = one_of({0, 1, 2, 2, 2, 2, 3, 3, 3, 4}); rank > 0; --rank) {
    const int64_t next = size(ir::element_count(shape));
    shape.insert(shape.begin() + below(std::ssize(shape) + 1), next);
  }
  return shape;
}

Shape ValuePool::thinned(Shape shape) {
  if (one_in(2)) return shape;
  for (int64_t& size : shape) size = one_in(3) ? 1 : size;
  shape.erase(shape.begin(), shape.begin() + below(std::ssize(shape) + 1));
  return shape;
}

Drawn ValuePool::leaf(const Shape& shape, DType dtype) {
  const std::string name = "x" + std::to_string(leaves_++);
  Tensor x;
  if (dtype == f32 && one_in(2)) {
    x = graph.parameter(name, shape, init::zeros());
  } else if (one_in(3)) {
    x = states_.emplace_back(graph.state(name, dtype, shape));
  } else {
    x = graph.input(name, dtype, shape);
  }
  // Inputs start within 1, and one update may take a state a little further.
  values_.push_back({{x, 2, true}, true});
  return values_.back().value;
}

std::optional<Drawn> ValuePool::find(const std::function<bool(const Drawn&)>& suits) {
  std::vector<Entry*> found;
  for (Entry& entry : values_) {
    if (entry.value.x.numel() <= 2 * elements_ && suits(entry.value)) found.push_back(&entry);
  }
  if (found.empty()) return std::nullopt;
  Entry* entry = one_in(3) ? found[below(std::ssize(found))] : found.back();
  entry->used = true;
  return entry->value;
}

Drawn ValuePool::real(int least_rank) {
  const auto found = find([&](const Drawn& v) {
    return v.x.dtype() == f32 && v.x.dim() >= least_rank && v.x.dim() <= 4;
  });
  if (found) return tamed(*found);
  Shape fresh = shape();
  while (std::ssize(fresh) < least_rank) fresh.push_back(size(ir::element_count(fresh)));
  return leaf(fresh);
}

Drawn ValuePool::partner(const Shape& shape) {
  const auto suits = [&](const Drawn& v) {
    return v.x.dtype() == f32 && broadcasts_to(v.x.shape(), shape) && one_in(2);
  };
  const auto found = find(suits);
  return found ? tamed(*found) : leaf(thinned(shape));
}

Drawn ValuePool::exactly(const Shape& shape) {
  const auto found =
      find([&](const Drawn& v) { return v.x.type() == Type{f32, shape} && one_in(2); });
  return found ? tamed(*found) : leaf(shape);
}

Tensor ValuePool::integers(const Shape& shape) {
  const auto found = find([&](const Drawn& v) {
    return v.x.dtype() != f32 && v.x.dtype() != boolean && broadcasts_to(v.x.shape(), shape) &&
           !one_in(3);
  });
  if (found) return found->x;
  if (!shape.empty() && one_in(3)) return graph.iota(shape, below(std::ssize(shape)));
  const DType dtype = one_of({i32, i32, u32, i64});
  const Tensor x = leaf(thinned(shape), dtype).x;
  return one_in(2) ? x : (x - 50) * 40'000'003;
}

Tensor ValuePool::ids(const Shape& shape, int64_t bound) {
  if (one_in(3)) return graph.input("ids" + std::to_string(leaves_++), i32, shape);
  if (one_in(2)) return randint(graph, bound, shape);
  return integers(shape).expand(shape) % bound;
}

Tensor ValuePool::mask(const Shape& shape) {
  const auto found = find([&](const Drawn& v) {
    return v.x.dtype() == boolean && broadcasts_to(v.x.shape(), shape) && one_in(2);
  });
  if (found) return found->x;
  if (shape.size() < 2 || one_in(3)) return leaf(thinned(shape), boolean).x;
  return mask_of_positions(shape.end()[-2], shape.back());
}

Tensor ValuePool::mask_of_positions(int64_t rows, int64_t columns) {
  Tensor queries = graph.arange(rows);
  const Tensor keys = graph.arange(columns);
  if (one_in(3)) queries += leaf({}, i32).x % 9 - 3;
  const Tensor q = queries.unsqueeze(1);
  Tensor causal = causal_mask(queries, keys);
  const int64_t span = one_of({1, 5, 16, 24, 40});
  switch (below(12)) {
    case 0: return floor_divide(q, span) == floor_divide(keys, span);
    case 1: return causal | (keys < span);
    case 2: return abs(q - keys) <= span;
    case 3: return causal & ((q - keys) % span == 0);
    case 4: return (keys < leaf({}, one_of({i32, u32, i64})).x).expand({rows, columns});
    case 5: return causal & (leaf({rows, 1}, i32).x % 2 == leaf({columns}, i32).x % 2);
    case 6: return ~(maximum(-q, -3 * span) * 2 > minimum(keys, 50) - columns);
    case 7: return where(q < span, keys != q, (keys >> 4).to(f32) <= (q >> 4).to(f32));
    case 8: return (floor_divide(keys, q % 3 - 1) == 0) | ((q - keys) * 2 == 2 * span);
    case 9: return window_mask(queries, keys, span);
    default: return causal;
  }
}

std::vector<Drawn> ValuePool::smooth_values(int count) {
  std::vector<Drawn> values;
  for (int i = 0; i < count; ++i) {
    const auto found = find([](const Drawn& v) { return v.x.dtype() == f32 && v.smooth; });
    values.push_back(found ? tamed(*found) : leaf(shape()));
  }
  return values;
}

Outputs ValuePool::outputs() {
  Outputs outputs;
  for (const auto& [value, used] : values_) {
    const bool last = &value == &values_.back().value;
    if (!used || last || one_in(12))
      outputs.push_back({"y" + std::to_string(outputs.size()), value.x});
  }
  return outputs;
}

}  // namespace fg::testing
