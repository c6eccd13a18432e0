#include "codegen/product_loops.h"

namespace fg::codegen {

using ir::none;

ProductLoops::ProductLoops(Frame& frame, const FlatNest& nest, const ProductPlan& plan)
    : frame(frame),
      b(frame.b),
      nest(nest),
      plan(plan),
      lanes(frame.target.lanes),
      columns(plan.vectors * lanes) {
  ir::Shape sizes;
  for (const int axis : plan.depth_axes) sizes.push_back(size_of(axis));
  sizes.back() = llvm::alignTo(sizes.back(), plan.depth_a_lane);
  depth_strides_ = ir::row_major_strides(sizes);
}

Point ProductLoops::at_row(const Point& point, Value* row) const {
  return plan.row_axis == none ? point : point.at(plan.row_axis, row);
}

int64_t ProductLoops::padded_depth(int64_t outermost) const {
  const int64_t vector = lanes * plan.depth_a_lane;
  return llvm::alignTo(outermost * depth_strides_[0], vector) +
         (depth_strides_.size() > 1 ? vector : 0);
}

Value* ProductLoops::first_index_of(Range depth) const {
  return depth.begin ? b.times(depth.begin, depth_strides_[0]) : b.count(0);
}

void ProductLoops::for_pieces(int axis, int64_t piece, VisitRange visit) const {
  if (piece == 0) return visit({});
  for_runs(axis, {}, [&](Range run) { cut(run, piece, visit); });
}

void ProductLoops::for_runs(int axis, Range range, VisitRange visit) const {
  if (range.begin) return visit(range);
  if (axis == none) return visit({b.count(0), b.count(1)});
  frame.for_runs(nest, axis, [&](Value* begin, Value* end) { visit({begin, end}); });
}

void ProductLoops::cut(Range range, int64_t piece, VisitRange visit) const {
  b.loop(range.begin, range.end, piece,
         [&](Value* begin) { visit({begin, b.min(b.plus(begin, piece), range.end)}); });
}

void ProductLoops::for_depth(const Point& point, Range depth, int64_t stride,
                             llvm::function_ref<void(Step&)> visit) const {
  for_depth(point, depth, stride, visit, 0, b.count(0));
}

void ProductLoops::for_depth(const Point& point, Range range, int64_t stride,
                             llvm::function_ref<void(Step&)> visit, size_t level,
                             Value* index) const {
  const int axis = plan.depth_axes[level];
  const bool is_last = level + 1 == plan.depth_axes.size();
  for_runs(axis, range, [&](Range run) {
    b.loop(run.begin, run.end, is_last ? stride : 1, [&](Value* position) {
      Step step{point.at(axis, position),
                b.CreateNSWAdd(index, b.times(position, depth_strides_[level])),
                b.CreateSub(run.end, position)};
      if (is_last) return visit(step);
      for_depth(step.point, {}, stride, visit, level + 1, step.index);
    });
  });
}

/// Takes the first of `choices` that is at least `count`, or else the last.
void ProductLoops::dispatch(Value* count, std::span<const int64_t> choices,
                            llvm::function_ref<void(int)> visit) const {
  if (choices.size() == 1) return visit(static_cast<int>(choices[0]));
  b.when(
      b.CreateICmpSLE(count, b.count(choices[0])), [&] { visit(static_cast<int>(choices[0])); },
      [&] { dispatch(count, choices.subspan(1), visit); });
}

void ProductLoops::with_rows_of(Range rows, llvm::function_ref<void(int)> visit) const {
  if (plan.row_axis == none) return visit(1);
  const std::set<int64_t> heights = frame.piece_lengths(nest, plan.row_axis, plan.rows);
  dispatch(length_of(rows), std::vector(heights.begin(), heights.end()), visit);
}

void ProductLoops::with_vectors_of(Range panel, llvm::function_ref<void(int)> visit) const {
  std::set<int64_t> widths;
  for (const int64_t piece : frame.piece_lengths(nest, nest.lanes, columns))
    widths.insert(llvm::alignTo(piece, lanes));
  dispatch(length_of(panel), std::vector(widths.begin(), widths.end()),
           [&](int width) { visit(width / lanes); });
}

}  // namespace fg::codegen
