#pragma once

#include <span>
#include <vector>

#include "codegen/frame.h"

namespace fg::codegen {

/// A nest's body at one place in its loops. Values are emitted when first asked for: as vectors if
/// they vary along the lanes, and otherwise as scalars. Each loop's body works on a copy.
class Point {
 public:
  using Visit = llvm::function_ref<void(Point&)>;

  Point(Frame& frame, const FlatNest& nest);

  /// This point, moved to a position along an axis.
  Point at(int axis, Value* position) const;
  /// The same for the lanes: `width` positions, of which only the first `count` exist if given.
  Point at_lanes(Value* position, int width, Value* count = nullptr) const;

  /// The same positions in a nest that differs only in its lanes, which are then to be set.
  Point in(const FlatNest& nest) const;

  /// Loops over axes, outermost first. What `wanted` needs is computed as far outside as can be.
  void for_axes(std::span<const int> axes, std::span<const ir::ValueId> wanted, Visit visit);
  /// Loops over positions of the lane axis: `width` at a time, then one vector at a time with a
  /// mask. `pieces` are the lengths that cutting the range by `width` can give.
  void for_lanes(Value* begin, Value* end, int width, const std::set<int64_t>& pieces, Visit visit);
  void for_lanes(int width, Visit visit);
  void hoist(std::span<const ir::ValueId> wanted);

  Value* value(ir::ValueId id);
  /// The value at the point's full width.
  Value* wide(ir::ValueId id) { return frame_->b.widen(value(id), width_); }
  void define(ir::ValueId id, Value* value) { values_[id] = value; }
  /// Where an access starts. Its address must not jump along the lanes.
  Value* address(ir::ValueId access);

  /// Carries out writes and checks. All are computed before any is written, because a buffer that
  /// is updated in place must be read first.
  void perform(std::span<const ir::ValueId> effects);
  /// The first half of that.
  void prepare(std::span<const ir::ValueId> effects);

  Value* position(int axis) const { return positions_[axis]; }
  int width() const { return width_; }
  /// Null if all lanes exist.
  Value* mask() const { return mask_; }
  /// How many do.
  Value* count() const;

 private:
  bool is_vector(ir::ValueId id) const {
    return nest_->varies_along(id, nest_->lanes) && width_ > 1;
  }
  bool is_ready(ir::ValueId id) const;
  Value* emit(ir::ValueId id);
  Value* emit_check(ir::ValueId id);
  Value* scalar_offset(ir::ValueId id);
  Value* lane_offsets(ir::ValueId id, llvm::Type* type);
  Value* lane_addresses(ir::ValueId access);
  llvm::Align alignment(ir::ValueId access) const;
  /// The stride of the lanes if it is short, and otherwise 0.
  int short_stride(ir::ValueId access) const;
  Value* load(ir::ValueId access);
  void store(ir::ValueId access, Value* value);

  Frame* frame_;
  const FlatNest* nest_;
  std::vector<Value*> positions_, values_;
  std::vector<bool> after_reduction_;
  ir::AxisSet bound_ = 0;
  int width_ = 1;
  Value *count_ = nullptr, *mask_ = nullptr;
};

}  // namespace fg::codegen
