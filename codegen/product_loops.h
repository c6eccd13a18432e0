#pragma once

#include "codegen/point.h"
#include "codegen/product_plan.h"

namespace fg::codegen {

/// The loops of a product, which its packing and its arithmetic both walk.
class ProductLoops {
 public:
  /// Positions from `begin` up to `end`. Without them, all that an axis visits.
  struct Range {
    Value *begin = nullptr, *end = nullptr;
  };
  using VisitRange = llvm::function_ref<void(Range)>;

  /// One step along the depth.
  struct Step {
    Point point;
    Value* index;      // among all of the depth, with each run of its last axis padded to lanes
    Value* remaining;  // along that last axis
  };

  ProductLoops(Frame& frame, const FlatNest& nest, const ProductPlan& plan);

  int64_t size_of(int axis) const { return axis == ir::none ? 1 : nest.axes[axis].extent.size; }
  Value* length_of(Range range) const { return b.CreateSub(range.end, range.begin); }
  Point at_row(const Point& point, Value* row) const;
  /// The `Step::index` that this many positions of the outermost depth axis take up. Packing writes
  /// whole vectors, so each run of the last axis spills into the room of the next.
  int64_t padded_depth(int64_t outermost) const;
  Value* first_index_of(Range depth) const;

  /// Cuts an axis into pieces, or with a `piece` of 0 takes it whole.
  void for_pieces(int axis, int64_t piece, VisitRange visit) const;
  void for_runs(int axis, Range range, VisitRange visit) const;
  void cut(Range range, int64_t piece, VisitRange visit) const;
  /// Loops over a range of the outermost depth axis and all of the others, the last by `stride`.
  void for_depth(const Point& point, Range depth, int64_t stride,
                 llvm::function_ref<void(Step&)> visit) const;

  /// Emits `visit(n)` for each size that the range can have, and takes the right one.
  void with_rows_of(Range rows, llvm::function_ref<void(int)> visit) const;
  void with_vectors_of(Range columns, llvm::function_ref<void(int)> visit) const;

  Frame& frame;
  Builder& b;
  const FlatNest& nest;
  const ProductPlan& plan;
  const int lanes, columns;  // of a vector, and of a panel

 private:
  void for_depth(const Point& point, Range range, int64_t stride,
                 llvm::function_ref<void(Step&)> visit, size_t level, Value* index) const;
  void dispatch(Value* count, std::span<const int64_t> choices,
                llvm::function_ref<void(int)> visit) const;

  std::vector<int64_t> depth_strides_;
};

}  // namespace fg::codegen
