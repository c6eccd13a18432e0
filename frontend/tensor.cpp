#include "frontend/tensor.h"

#include <algorithm>
#include <numeric>

#include "frontend/graph.h"
#include "frontend/ops.h"
#include "frontend/trace.h"
#include "ir/verify.h"

namespace fg {
namespace {

Trace& trace_at(const Tensor& x, Where where) { return Arg(x, where).trace(); }

/// `shape` with its axes [first, last) replaced by `sizes`.
Shape spliced(Shape shape, int first, int last, const Shape& sizes) {
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + last), sizes.begin(),
               sizes.end());
  return shape;
}

}  // namespace

Arg::Arg(const Tensor& tensor, Where where) : Tensor(tensor) {
  if (!defined()) Trace::fail_at(where, "a tensor is undefined");
  trace().at(where);
}

Trace& Tensor::trace() const {
  if (!defined()) fail("a tensor is undefined");
  return *trace_;
}

Graph Tensor::graph() const { return Graph(trace().shared_from_this()); }

const Type& Tensor::type() const { return trace().type(id_); }

int64_t Tensor::size(int axis, Where where) const {
  const int position = trace_at(*this, where).axis_of(shape(), axis);
  return shape()[position];
}

Tensor Tensor::to(DType dtype, Where where) const {
  Trace& t = trace_at(*this, where);
  return t.tensor(t.cast(id_, dtype));
}

Tensor Tensor::detach(Where where) const {
  Trace& t = trace_at(*this, where);
  return t.tensor(t.apply(ir::Op::stop_gradient, {id_}));
}

Tensor Tensor::reshape(Shape to, Where where) const {
  Trace& t = trace_at(*this, where);
  if (std::ranges::count(to, -1) == 1) {
    Shape known = to;
    std::erase(known, -1);
    t.located([&] { ir::verify(known); });
    const int64_t count = ir::element_count(known);
    if (numel() % count != 0) t.fail("{} cannot become {}", describe(*this), ir::to_string(to));
    *std::ranges::find(to, -1) = numel() / count;
  }
  return t.tensor(t.reshape(id_, to));
}

Tensor Tensor::flatten(int first, int last, Where where) const {
  const Trace& t = trace_at(*this, where);
  if (dim() == 0) return reshape({1});
  first = t.axis_of(shape(), first);
  last = t.axis_of(shape(), last);
  if (first > last) t.fail("flatten: axis {} comes after axis {}", first, last);
  return reshape(spliced(shape(), first, last + 1, {-1}));
}

Tensor Tensor::unflatten(int axis, const Shape& sizes, Where where) const {
  const Trace& t = trace_at(*this, where);
  axis = t.axis_of(shape(), axis);
  return reshape(spliced(shape(), axis, axis + 1, sizes));
}

Tensor Tensor::unsqueeze(int axis, Where where) const {
  const Trace& t = trace_at(*this, where);
  axis = t.axis_of(shape(), axis, 1);
  return reshape(spliced(shape(), axis, axis, {1}));
}

Tensor Tensor::squeeze(int axis, Where where) const { return unflatten(axis, {}, where); }

Tensor Tensor::permute(const std::vector<int>& axes, Where where) const {
  Trace& t = trace_at(*this, where);
  std::vector<int64_t> positions;
  positions.reserve(axes.size());
  for (const int axis : axes) positions.push_back(t.axis_of(shape(), axis));
  return t.tensor(t.permute(id_, positions));
}

Tensor Tensor::transpose(int first, int second, Where where) const {
  const Trace& t = trace_at(*this, where);
  std::vector<int> axes(dim());
  std::iota(axes.begin(), axes.end(), 0);
  std::swap(axes[t.axis_of(shape(), first)], axes[t.axis_of(shape(), second)]);
  return permute(axes);
}

Tensor Tensor::expand(const Shape& to, Where where) const {
  Trace& t = trace_at(*this, where);
  return t.tensor(t.broadcast(id_, to));
}

Tensor Tensor::slice(int axis, int64_t start, int64_t stop, Where where) const {
  Trace& t = trace_at(*this, where);
  axis = t.axis_of(shape(), axis);
  const int64_t length = shape()[axis];
  const int64_t first = start < 0 ? start + length : start, last = stop < 0 ? stop + length : stop;
  if (first < 0 || first >= last || last > length) {
    t.fail("axis {} of {} has no positions from {} up to {}", axis, describe(*this), start, stop);
  }
  return t.tensor(t.slice(id_, axis, first, last - first));
}

Tensor Tensor::select(int axis, int64_t index, Where where) const {
  const int64_t length = size(axis, where);
  if (index < -length || index >= length) {
    trace().fail("axis {} of {} has no position {}", axis, describe(*this), index);
  }
  return slice(axis, index, index == -1 ? length : index + 1).squeeze(axis);
}

Tensor Tensor::operator[](const Arg& ids) const {
  Trace& t = ids.trace();
  const ir::NodeId table = t.id_of(*this);
  return t.tensor(t.apply(ir::Op::gather, {table, check_ids(ids, size(0)).id()}));
}

}  // namespace fg
