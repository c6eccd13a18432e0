#include <algorithm>
#include <limits>
#include <numeric>

#include "frontend/graph.h"
#include "frontend/ops.h"
#include "frontend/trace.h"

namespace fg {
namespace {

/// Moves the axes [middle, last) to the front, before [0, middle).
Tensor rotated(const Tensor& x, int middle, int last) {
  std::vector<int> axes(x.dim());
  std::iota(axes.begin(), axes.end(), 0);
  std::rotate(axes.begin(), axes.begin() + middle, axes.begin() + last);
  return x.permute(axes);
}

/// The shape of `index_select(x, axis, ids)`.
Shape selected_shape(const Tensor& x, int axis, const Tensor& ids) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), ids.shape().begin(), ids.shape().end());
  return shape;
}

Tensor scatter(ir::Op op, const Tensor& x, int axis, const Tensor& ids, const Tensor& rows) {
  Trace& t = x.trace();
  axis = t.axis_of(x.shape(), axis);
  const Tensor all_rows = rows.to(x.dtype()).expand(selected_shape(x, axis, ids));
  const ir::NodeId result =
      t.apply(op, {rotated(x, axis, axis + 1).id(), t.id_of(check_ids(ids, x.size(axis))),
                   t.id_of(rotated(all_rows, axis, axis + ids.dim()))});
  return rotated(t.tensor(result), 1, axis + 1);
}

Trace& trace_of_parts(const std::vector<Tensor>& parts, Where where) {
  if (parts.empty()) Trace::fail_at(where, "there are no tensors to join");
  Trace& t = Arg(parts[0], where).trace();
  for (const Tensor& part : parts) t.id_of(part);
  return t;
}

}  // namespace

Tensor cat(const std::vector<Tensor>& parts, int axis, Where where) {
  Trace& t = trace_of_parts(parts, where);
  const DType dtype = std::ranges::max(parts, {}, &Tensor::dtype).dtype();
  std::vector<ir::NodeId> ids;
  ids.reserve(parts.size());
  for (const Tensor& part : parts) ids.push_back(t.cast(part.id(), dtype));
  return t.tensor(t.concat(ids, t.axis_of(parts[0].shape(), axis)));
}

Tensor stack(const std::vector<Tensor>& parts, int axis, Where where) {
  trace_of_parts(parts, where);
  std::vector<Tensor> layers = parts;
  for (Tensor& layer : layers) layer = layer.unsqueeze(axis);
  return cat(layers, axis);
}

std::vector<Tensor> split(const Arg& x, const std::vector<int64_t>& sizes, int axis) {
  const int64_t length = x.size(axis);
  if (std::ranges::any_of(sizes, [&](int64_t size) { return size < 1 || size > length; }) ||
      std::reduce(sizes.begin(), sizes.end()) != length) {
    x.trace().fail("axis {} of {} does not split into {}", axis, describe(x), ir::to_string(sizes));
  }
  std::vector<Tensor> parts;
  int64_t start = 0;
  for (const int64_t size : sizes) {
    parts.push_back(x.slice(axis, start, start + size));
    start += size;
  }
  return parts;
}

std::vector<Tensor> chunk(const Arg& x, int64_t count, int axis) {
  if (count < 1 || x.size(axis) % count != 0) {
    x.trace().fail("axis {} of {} has no {} equal parts", axis, describe(x), count);
  }
  return split(x, Shape(count, x.size(axis) / count), axis);
}

std::vector<Tensor> unbind(const Arg& x, int axis) {
  std::vector<Tensor> parts = chunk(x, x.size(axis), axis);
  for (Tensor& part : parts) part = part.squeeze(axis);
  return parts;
}

Tensor pad(const Arg& x, int axis, int64_t before, int64_t after, double value) {
  Trace& t = x.trace();
  return t.tensor(t.pad(x.id(), t.axis_of(x.shape(), axis), before, after, value));
}

Tensor unfold(const Arg& x, int axis, int64_t size, const WindowOptions& options) {
  Trace& t = x.trace();
  const auto [stride, padding, dilation] = options;
  const ir::Windows windows{t.axis_of(x.shape(), axis), size, stride, dilation, padding};
  if (windows.count(x.size(axis)) == 0) {
    t.fail("axis {} of {} has no windows of {} with stride {}, padding {} and dilation {}",
           windows.axis, describe(x), size, stride, padding, dilation);
  }
  return t.tensor(t.window(x.id(), windows));
}

Tensor as_batch(const Arg& x) {
  if (x.dim() == 0) x.trace().fail("as_batch: a scalar has no axis 0");
  return x.trace().tensor(x.trace().apply(ir::Op::batch, {x.id()}));
}

Tensor check_ids(const Arg& ids, int64_t bound) {
  Trace& t = ids.trace();
  if (ids.dtype() == f32 || ids.dtype() == boolean) {
    t.fail("ids must be integers, not {}", describe(ids));
  }
  // Wider ids saturate, so that none wraps into the range.
  using Limits = std::numeric_limits<int32_t>;
  const Tensor narrow = ids.dtype() == i32
                            ? Tensor(ids)
                            : minimum(maximum(ids.to(i64), Limits::min()), Limits::max()).to(i32);
  return t.tensor(t.add({ir::Op::check, {}, {narrow.id()}, {bound}}));
}

Tensor index_select(const Arg& x, int axis, const Arg& ids) {
  axis = x.trace().axis_of(x.shape(), axis);
  return rotated(rotated(x, axis, axis + 1)[ids], ids.dim(), ids.dim() + axis);
}

Tensor take_along_axis(const Arg& x, const Arg& ids, int axis) {
  axis = x.trace().axis_of(x.shape(), axis);
  if (ids.dim() != x.dim()) {
    x.trace().fail("take_along_axis: the ranks of {} and {} differ", describe(x), describe(ids));
  }
  const Shape strides = ir::row_major_strides(x.shape());
  Tensor places = check_ids(ids, x.size(axis)) * strides[axis];
  for (int other = 0; other < x.dim(); ++other) {
    Shape line(x.dim(), 1);
    line[other] = x.size(other);
    if (other != axis) places += x.graph().iota(line, other) * strides[other];
  }
  return x.flatten()[places];
}

Tensor index_add(const Arg& x, int axis, const Arg& ids, const Arg& rows) {
  return scatter(ir::Op::scatter_add, x, axis, ids, rows);
}

Tensor index_copy(const Arg& x, int axis, const Arg& ids, const Arg& rows) {
  return scatter(ir::Op::scatter_set, x, axis, ids, rows);
}

Tensor one_hot(const Arg& ids, int64_t classes) {
  const Tensor column = check_ids(ids, classes).unsqueeze(-1);
  return (ids.graph().arange(classes) == column).to(f32);
}

}  // namespace fg
