#include "frontend/trace.h"

namespace fg {
namespace {

std::string_view folder_of(Where where) {
  const std::string_view file = where.file_name();
  return file.substr(0, file.rfind('/') + 1);
}

}  // namespace

Trace& Trace::at(Where where) {
  if (folder_of(where) != folder_of(Where::current())) where_ = where;
  return *this;
}

void Trace::fail_at(Where where, std::string_view message) {
  fg::fail("{}:{}: {}", where.file_name(), where.line(), message);
}

ir::NodeId Trace::add(ir::Node node) {
  return located([&] { return Builder::add(std::move(node)); });
}

ir::NodeId Trace::id_of(const Tensor& x) const {
  if (!x.defined()) fail("a tensor is undefined");
  if (&x.trace() != this) fail("{} belongs to another graph", describe(x));
  return x.id();
}

int Trace::axis_of(const Shape& shape, int axis, int extra) const {
  const int rank = static_cast<int>(shape.size()) + extra;
  if (axis < -rank || axis >= rank) fail("{} has no axis {}", ir::to_string(shape), axis);
  return axis < 0 ? axis + rank : axis;
}

Tensor Trace::leaf(ir::Op op, const std::string& name, const Type& wanted) {
  const std::pair key{op, name};
  if (!leaves_.contains(key)) leaves_.emplace(key, add({.op = op, .type = wanted, .text = name}));
  const ir::NodeId id = leaves_.at(key);
  if (type(id) != wanted) {
    fail("\"{}\" was declared as {}, not {}", name, ir::to_string(type(id)), ir::to_string(wanted));
  }
  return tensor(id);
}

std::string describe(const Tensor& x) { return ir::to_string(x.type()); }

}  // namespace fg
