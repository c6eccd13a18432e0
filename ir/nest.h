// A nest is one operation on a whole tile: a scalar body, taken at every point of some axes.
#pragma once

#include <vector>

#include "ir/affine.h"
#include "ir/ops.h"
#include "ir/scalar.h"
#include "ir/types.h"

namespace fg::ir {

using BufferId = int;
using ValueId = int;  // an instruction's position in its nest
constexpr int none = -1;

/// How far an axis runs: `size`, or less in the last tile of the loop axis that it follows.
struct Extent {
  int64_t size = 1;
  int loop = none;
  bool operator==(const Extent&) const = default;
};

struct Axis {
  enum class Kind : uint8_t {
    parallel,
    reduced,  // the nest's reductions run over it
    ordered,  // its points may store to the same element, so they are taken in order
  };
  Extent extent;
  Kind kind = Kind::parallel;
  BufferId spans = none;  // if set, only the runs that a `FindSpans` listed there are visited

  bool is_reduced() const { return kind == Kind::reduced; }
  bool operator==(const Axis&) const = default;
};

struct Instruction {
  enum class Kind : uint8_t {
    constant,    // `number`
    position,    // the value of `index[0]`
    load,        // `buffer[index]`
    compute,     // an elementwise `op`; a check's bound is in `number`
    reduce,      // reduce_sum, reduce_max or contract (a sum of products), over the reduced axes
    store,       // `buffer[index] = operand`
    accumulate,  // `buffer[index] = op(buffer[index], operand)`
  };
  Kind kind = Kind::constant;
  DType dtype = DType::f32;
  Op op = Op::constant;
  std::vector<ValueId> operands;
  BufferId buffer = none;
  Index index;
  Scalar number;

  static Instruction constant(DType dtype, Scalar number);
  static Instruction position(DType dtype, Affine value);
  static Instruction load(DType dtype, BufferId buffer, Index index);
  static Instruction compute(DType dtype, Op op, std::vector<ValueId> operands);
  static Instruction reduce(DType dtype, Op op, std::vector<ValueId> operands);
  static Instruction store(DType dtype, BufferId buffer, Index index, ValueId value);
  static Instruction accumulate(DType dtype, Op op, BufferId buffer, Index index, ValueId value);

  bool is_load() const { return kind == Kind::load; }
  bool is_reduce() const { return kind == Kind::reduce; }
  bool is_check() const { return op == Op::check; }
  bool writes() const { return kind == Kind::store || kind == Kind::accumulate; }

  /// How a reduction or an accumulation takes in a value: with max or add, as reduce_max or
  /// reduce_sum would, and starting from what.
  Op combiner() const { return op == Op::reduce_max || op == Op::max ? Op::max : Op::add; }
  Op reduction() const { return combiner() == Op::max ? Op::reduce_max : Op::reduce_sum; }
  Scalar identity() const { return identity_of(reduction(), dtype); }

  /// The values that it uses: its operands, and those in its index.
  std::vector<ValueId> uses() const;
  bool operator==(const Instruction&) const = default;
};

/// A set of a nest's axes, one bit each.
using AxisSet = uint64_t;
constexpr int max_axes = 64;
constexpr AxisSet axis_bit(int axis) { return AxisSet{1} << axis; }

/// Writes that vary along a reduced axis happen at every point. The others are the epilogue: they
/// happen once the reductions are complete, and only they may use the results.
struct Nest {
  std::vector<Axis> axes;
  std::vector<Instruction> body;
  int lanes = none;  // the axis that goes into vector lanes

  int rank() const { return static_cast<int>(axes.size()); }
  ValueId size() const { return static_cast<ValueId>(body.size()); }
  const Instruction& operator[](ValueId value) const { return body[value]; }

  /// Adds an axis and returns its position.
  Affine add_axis(Axis axis);

  /// Adds an instruction, or finds an equal one.
  ValueId add(Instruction instruction);

  AxisSet all_axes() const { return rank() == max_axes ? ~AxisSet{0} : axis_bit(rank()) - 1; }
  AxisSet axes_of(Axis::Kind kind) const;
  AxisSet reduced_axes() const { return axes_of(Axis::Kind::reduced); }
  AxisSet kept_axes() const { return all_axes() & ~reduced_axes(); }
  int64_t points(AxisSet set) const;

  /// The nest's contraction, or `none`. A nest that has one has no other work in its inner loop.
  ValueId contraction() const;
  /// Whether the value is an operand of the contraction, and so a load.
  bool is_factor(ValueId value) const;
  bool has_check() const;
  bool scatters() const;
  /// Until loops are formed, a `Collective` is a nest that accumulates a buffer onto itself.
  bool is_collective() const { return !body.empty() && ir::is_collective(body.back().op); }

  /// For each value, the axes along which it varies.
  std::vector<AxisSet> variation() const;

  /// Drops what no write or check needs.
  void remove_dead_code();
  bool operator==(const Nest&) const = default;
};

/// Copies values from one nest into another, with all that they need.
class ValueCopier {
 public:
  /// `axes` gives each axis of `from` as a position in `to`.
  ValueCopier(const Nest& from, Nest& to, Index axes);
  /// For two nests with the same axes.
  ValueCopier(const Nest& from, Nest& to);

  /// Makes `replacement`, a value of `to`, stand for `value` from now on.
  void replace(ValueId value, ValueId replacement) { copies_[value] = replacement; }
  ValueId copy(ValueId value);
  Index copy(const Index& index);

 private:
  const Nest& from_;
  Nest& to_;
  Index axes_;
  std::vector<ValueId> copies_;
};

}  // namespace fg::ir
