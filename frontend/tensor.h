#pragma once

#include <concepts>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <source_location>
#include <variant>
#include <vector>

#include "frontend/array.h"
#include "ir/graph.h"

namespace fg {

class Graph;
class Trace;
struct Arg;

/// The line of the user's code that an error names.
using Where = std::source_location;

/// A whole number as a subscript, with the caller's line.
struct Position {
  Position(int64_t position, Where line = Where::current()) : index(position), where(line) {}

  int64_t index;
  Where where;
};

/// A value in a graph: a type and a recipe, with no elements yet. Cheap to copy.
/// Axes may be negative, and then count from the last.
class Tensor {
 public:
  /// No tensor, as for an absent bias.
  Tensor() = default;
  Tensor(std::shared_ptr<Trace> trace, ir::NodeId id) : trace_(std::move(trace)), id_(id) {}

  bool defined() const { return trace_ != nullptr; }
  Graph graph() const;
  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  int dim() const { return static_cast<int>(shape().size()); }
  int64_t numel() const { return type().elements(); }
  int64_t size(int axis, Where where = Where::current()) const;

  /// Floats become integers by truncation.
  Tensor to(DType dtype, Where where = Where::current()) const;
  /// The same value, through which no gradient flows.
  Tensor detach(Where where = Where::current()) const;

  /// One size may be -1, and is then whatever is left.
  Tensor reshape(Shape shape, Where where = Where::current()) const;
  /// Merges the axes from `first` to `last` into one.
  Tensor flatten(int first = 0, int last = -1, Where where = Where::current()) const;
  /// Splits one axis into several, of which one may be -1.
  Tensor unflatten(int axis, const Shape& sizes, Where where = Where::current()) const;
  Tensor unsqueeze(int axis, Where where = Where::current()) const;
  Tensor squeeze(int axis, Where where = Where::current()) const;
  Tensor permute(const std::vector<int>& axes, Where where = Where::current()) const;
  Tensor transpose(int first = -2, int second = -1, Where where = Where::current()) const;
  /// Broadcasts to `shape`, as NumPy does.
  Tensor expand(const Shape& shape, Where where = Where::current()) const;
  /// Positions [start, stop) along `axis`. Negative ones count from the end.
  Tensor slice(int axis, int64_t start, int64_t stop, Where where = Where::current()) const;
  /// One position along `axis`, without that axis.
  Tensor select(int axis, int64_t index, Where where = Where::current()) const;

  /// The rows at integer `ids` of any shape. An id that is out of range fails the step.
  Tensor operator[](const Arg& ids) const;
  Tensor operator[](Position row) const { return select(0, row.index, row.where); }

  Trace& trace() const;
  ir::NodeId id() const { return id_; }

 private:
  std::shared_ptr<Trace> trace_;
  ir::NodeId id_ = 0;
};

/// A tensor as a function's argument. Converting to it records the caller's line for errors, which
/// works for operators too, though they cannot have default arguments.
struct Arg : Tensor {
  Arg(const Tensor& tensor, Where where = Where::current());
};

/// A tensor or a number. A number takes the dtype of the tensor that it meets, except that a
/// floating-point number makes an integer tensor f32.
struct Operand {
  Operand(const Tensor& tensor, Where where = Where::current()) : value(Arg(tensor, where)) {}
  template <std::integral T>
  Operand(T number) : value(std::conditional_t<std::same_as<T, bool>, bool, int64_t>(number)) {}
  template <std::floating_point T>
  Operand(T number) : value(static_cast<double>(number)) {}

  std::variant<Tensor, bool, int64_t, double> value;
};

/// One axis or several. None means all.
struct Axes {
  Axes() = default;
  Axes(int axis) : list{axis} {}
  Axes(std::initializer_list<int> axes) : list(axes) {}

  std::vector<int> list;
};

/// Computes `x` from the present weights, changing none. It may not depend on an input.
Array eval(const Arg& x);
std::ostream& operator<<(std::ostream& stream, const Tensor& x);

}  // namespace fg
