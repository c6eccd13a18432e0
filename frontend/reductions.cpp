#include <algorithm>
#include <cmath>
#include <numeric>

#include "frontend/graph.h"
#include "frontend/ops.h"
#include "frontend/trace.h"

namespace fg {
namespace {

std::vector<int64_t> positions_of(const Tensor& x, const Axes& axes) {
  std::vector<int64_t> positions(axes.list.empty() ? x.dim() : 0);
  std::iota(positions.begin(), positions.end(), 0);
  for (const int axis : axes.list) positions.push_back(x.trace().axis_of(x.shape(), axis));
  std::ranges::sort(positions);
  if (std::ranges::adjacent_find(positions) != positions.end()) {
    x.trace().fail("an axis of {} is named twice", describe(x));
  }
  return positions;
}

/// Drops the reduced axes, which have size one in `reduced`, unless they are to be kept.
Tensor finished(const Tensor& reduced, const Axes& axes, bool keepdim) {
  if (keepdim) return reduced;
  Shape shape = reduced.shape();
  for (const int64_t axis : positions_of(reduced, axes)) shape[axis] = 0;
  std::erase(shape, 0);
  return reduced.reshape(shape);
}

Tensor reduction(ir::Op op, const Tensor& x, const Axes& axes, bool keepdim) {
  Trace& t = x.trace();
  const ir::NodeId numbers = t.cast(x.id(), std::max(x.dtype(), i32));
  return finished(t.tensor(t.reduce(op, numbers, positions_of(x, axes))), axes, keepdim);
}

/// The first position of the greatest element among the `candidates`. The axis stays.
Tensor first_greatest(const Tensor& x, const Tensor& candidates, int axis) {
  Trace& t = x.trace();
  const Tensor numbers = x.to(std::max(x.dtype(), i32));
  const Tensor lowest =
      t.tensor(t.add({.op = ir::Op::constant,
                      .type = {numbers.dtype()},
                      .number = ir::identity_of(ir::Op::reduce_max, numbers.dtype())}));
  // The greatest element is NaN if any is, and NaN equals nothing.
  const Tensor greatest =
      (numbers == amax(where(candidates, numbers, lowest), axis, true)) | (x != x);
  const int64_t last = x.size(axis) - 1;
  const Tensor remaining = last - x.graph().iota(x.shape(), axis);
  return last - amax(where(greatest & candidates, remaining, 0), axis, true);
}

}  // namespace

Tensor sum(const Arg& x, const Axes& axes, bool keepdim) {
  return reduction(ir::Op::reduce_sum, x, axes, keepdim);
}

Tensor mean(const Arg& x, const Axes& axes, bool keepdim) {
  const Tensor total = sum(x.to(f32), axes, keepdim);
  return total / (x.numel() / total.numel());
}

Tensor var(const Arg& x, const Axes& axes, bool keepdim, int correction) {
  const Tensor total = sum(square(x - mean(x, axes, true)), axes, keepdim);
  return total / (x.numel() / total.numel() - correction);
}

Tensor amax(const Arg& x, const Axes& axes, bool keepdim) {
  return reduction(ir::Op::reduce_max, x, axes, keepdim).to(x.dtype());
}

Tensor amin(const Arg& x, const Axes& axes, bool keepdim) {
  // The complement reverses the order of integers without overflow.
  return x.dtype() == f32 ? -amax(-x, axes, keepdim) : ~amax(~x, axes, keepdim);
}

Tensor logsumexp(const Arg& x, const Axes& axes, bool keepdim) {
  const Tensor peak = amax(x, axes, true).detach();
  const Tensor shift = where(abs(peak) == HUGE_VAL, 0, peak);
  return finished(log(sum(exp(x - shift), axes, true)) + shift, axes, keepdim);
}

Tensor argmax(const Arg& x, int axis, bool keepdim) {
  return finished(first_greatest(x, x.graph().full({}, 1, boolean), axis), axis, keepdim);
}

TopK topk(const Arg& x, int64_t k, int axis) {
  if (k < 1 || k > x.size(axis))
    x.trace().fail("topk: axis {} of {} has no {} greatest", axis, describe(x), k);
  const Tensor position = x.graph().iota(x.shape(), axis);
  std::vector<Tensor> values, indices;
  for (Tensor left = position >= 0; std::ssize(indices) < k;) {
    indices.push_back(first_greatest(x, left, axis));
    const Tensor is_chosen = position == indices.back();
    values.push_back(sum(where(is_chosen, x, 0), axis, true).to(x.dtype()));
    left = left & ~is_chosen;
  }
  return {cat(values, axis), cat(indices, axis)};
}

Tensor norm(const Arg& x, const Axes& axes, bool keepdim) {
  return sqrt(sum(square(x), axes, keepdim));
}

Tensor cumsum(const Arg& x, int axis) {
  Tensor sums = x.to(std::max(x.dtype(), i32));
  for (int64_t shift = 1; shift < x.size(axis); shift *= 2) {
    sums += pad(sums.slice(axis, 0, -shift), axis, shift, 0);
  }
  return sums;
}

}  // namespace fg
