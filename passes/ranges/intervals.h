#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ir/nest.h"

namespace fg::passes {

/// The axes whose positions the nest compares with one another, as masks do.
ir::AxisSet compared_axes(const ir::Nest& nest);

/// Interval arithmetic, carried out at run time. For one block of positions along an axis of
/// `source`, and all positions along its others, adds code to `blocks` that bounds source's values.
/// The one axis of `blocks` counts the blocks.
class IntervalBuilder {
 public:
  /// `is_settled` tells the buffers that may be read before the source nest runs.
  IntervalBuilder(const ir::Nest& source, int axis, int64_t block, ir::Nest& blocks,
                  const std::function<bool(ir::BufferId)>& is_settled);

  /// A bool of `blocks` that is false only if `condition` equals `value` throughout the block.
  ir::ValueId may_differ(ir::ValueId condition, bool value);

 private:
  /// Values of `blocks`: bools for a bool, and i64 for an i32.
  struct Interval {
    ir::ValueId low, high;
  };

  Interval bounds(ir::ValueId value);
  Interval of_position(const ir::Affine& position);
  Interval of_logic(const ir::Instruction& instruction);
  Interval of_comparison(ir::Op op, Interval a, Interval b);
  std::optional<Interval> of_arithmetic(const ir::Instruction& instruction);
  Interval unknown(ir::DType dtype);
  ir::ValueId integer(int64_t value);
  ir::ValueId apply(ir::Op op, std::vector<ir::ValueId> operands);

  const ir::Nest& source_;
  int axis_;
  int64_t block_;
  ir::Nest& blocks_;
  ir::ValueCopier copier_;
  std::vector<bool> uniform_;  // the same everywhere in the nest, and computable before it
  std::vector<std::optional<Interval>> known_;
};

}  // namespace fg::passes
