#include "codegen/product_factors.h"

#include "codegen/bfloat16.h"
#include "codegen/transpose.h"

namespace fg::codegen {

using Packing = ProductPlan::Packing;

ProductFactors::ProductFactors(const ProductLoops& loops, int64_t& workspace_floats)
    : loops_(loops),
      plan_(loops.plan),
      b_(loops.b),
      scalars_run_along_depth_(loops.nest.is_contiguous(plan_.scalars, plan_.depth_axes.back())),
      panel_start_(workspace_floats),
      workspace_(loops.frame.workspace(0)) {
  const int64_t whole_depth = loops.size_of(plan_.depth_axes[0]);
  const auto steps = [&](int64_t depth) { return loops.padded_depth(depth) / plan_.depth_a_lane; };
  if (plan_.packing != Packing::off) {
    workspace_floats += steps(plan_.depth_block ? plan_.depth_block : whole_depth) * loops.columns;
  }
  scalars_start_ = workspace_floats;
  if (!plan_.packs_scalars) return;
  const int64_t rows = plan_.row_block ? plan_.row_block : loops.size_of(plan_.row_axis);
  const auto [lines, length] = scalars_run_along_depth_ ? std::pair(rows, steps(whole_depth))
                                                        : std::pair(steps(whole_depth), rows);
  // An odd number of vectors a line spreads the lines over the cache's sets.
  scalars_stride_ = (llvm::divideCeil(length, loops.lanes) | 1) * loops.lanes;
  workspace_floats += lines * scalars_stride_;
}

/// Counts in bytes, so that an index of bfloat16 needs no division.
Value* ProductFactors::after_depth(int64_t start, Value* index, int64_t floats_a_step) const {
  Value* first = b_.floats_after(workspace_, start);
  return b_.CreateGEP(b_.getInt8Ty(), first,
                      b_.times(index, floats_a_step * 4 / plan_.depth_a_lane));
}

Value* ProductFactors::packed_panel(const Step& step, Value* column) const {
  Value* index = b_.CreateNSWSub(step.index, loops_.first_index_of(depth_));
  return b_.floats_after(after_depth(panel_start_, index, loops_.columns), column);
}

Value* ProductFactors::packed_scalar(const Step& step, Value* row) const {
  if (rows_.begin) row = b_.CreateNSWSub(row, rows_.begin);
  Value* start =
      after_depth(scalars_start_, step.index, scalars_run_along_depth_ ? 1 : scalars_stride_);
  return b_.floats_after(start, b_.times(row, scalars_run_along_depth_ ? scalars_stride_ : 1));
}

Value* ProductFactors::lanes_along_depth(Value* address, Value* remaining) const {
  Value* floats = b_.load_floats(address, loops_.lanes * plan_.depth_a_lane);
  if (plan_.depth_a_lane == 1) return floats;
  Value* zero = llvm::Constant::getNullValue(floats->getType());
  return emit_bfloat16_pairs(
      b_, b_.CreateSelect(b_.first_lanes(remaining, 2 * loops_.lanes), floats, zero));
}

Value* ProductFactors::lanes_across_depth(const Step& step,
                                          llvm::function_ref<Value*(const Point&)> load) const {
  Value* first = load(step.point);
  if (plan_.depth_a_lane == 1) return first;
  const int axis = plan_.depth_axes.back();
  Value* has_second = b_.CreateICmpSGT(step.remaining, b_.count(1));
  Value* next = b_.CreateAdd(step.point.position(axis), b_.CreateZExt(has_second, b_.count_type()));
  Value* second = load(step.point.at(axis, next));
  second = b_.CreateSelect(has_second, second, llvm::Constant::getNullValue(second->getType()));
  return emit_bfloat16_pairs(b_, first, second);
}

void ProductFactors::enter_rows(const Point& point, Range rows) {
  rows_ = rows;
  if (!plan_.packs_scalars) return;
  const int lanes = loops_.lanes;
  loops_.for_runs(plan_.row_axis, rows, [&](Range run) {
    if (scalars_run_along_depth_) {
      return b_.loop(run.begin, run.end, 1, [&](Value* row) {
        loops_.for_depth(
            loops_.at_row(point, row), {}, lanes * plan_.depth_a_lane, [&](Step& step) {
              Value* vector = lanes_along_depth(step.point.address(plan_.scalars), step.remaining);
              b_.store_floats(vector, packed_scalar(step, row));
            });
      });
    }
    loops_.for_depth(point, {}, plan_.depth_a_lane, [&](Step& step) {
      b_.loop(run.begin, run.end, lanes, [&](Value* row) {
        Value* vector = lanes_across_depth(step, [&](const Point& at) {
          return b_.load_floats(loops_.at_row(at, row).address(plan_.scalars), lanes);
        });
        b_.store_floats(vector, packed_scalar(step, row));
      });
    });
  });
}

void ProductFactors::enter_panel(const Point& point, Range columns, Range depth) {
  columns_ = columns;
  depth_ = depth;
  const FlatNest& nest = loops_.nest;
  const int lanes = loops_.lanes;
  if (plan_.packing == Packing::copy) {
    loops_.with_vectors_of(columns, [&](int vectors) {
      loops_.for_depth(point, depth, plan_.depth_a_lane, [&](Step& step) {
        for (int v = 0; v < vectors; ++v) {
          Value* vector = lanes_across_depth(
              step, [&](const Point& at) { return unpacked_panel_vector(at, v); });
          b_.store_floats(vector, packed_panel(step, b_.count(v * lanes)));
        }
      });
    });
  }
  if (plan_.packing != Packing::transpose) return;
  const bool is_ragged = *loops_.frame.piece_lengths(nest, nest.lanes, lanes).begin() < lanes;
  loops_.cut(columns, lanes, [&](Range square) {
    Value* last = b_.plus(is_ragged ? loops_.length_of(square) : b_.count(lanes), -1);
    loops_.for_depth(
        point.at(nest.lanes, square.begin), depth, lanes * plan_.depth_a_lane, [&](Step& step) {
          Value* corner = step.point.address(plan_.panel);
          std::vector<Value*> vectors(lanes);
          for (int i = 0; i < lanes; ++i) {
            Value* offset =
                b_.times(b_.min(b_.count(i), last), nest.stride(plan_.panel, nest.lanes));
            vectors[i] = lanes_along_depth(b_.floats_after(corner, offset), step.remaining);
          }
          emit_transpose(b_, vectors);
          Value* packed = packed_panel(step, b_.CreateSub(square.begin, columns.begin));
          for (int i = 0; i < lanes; ++i)
            b_.store_floats(vectors[i], b_.floats_after(packed, i * loops_.columns));
        });
  });
}

Value* ProductFactors::unpacked_panel_vector(const Point& point, int vector) const {
  Value* column = b_.plus(columns_.begin, vector * loops_.lanes);
  const bool is_gathered = !loops_.nest.is_contiguous(plan_.panel, loops_.nest.lanes);
  return point
      .at_lanes(column, loops_.lanes, is_gathered ? b_.CreateSub(columns_.end, column) : nullptr)
      .value(plan_.panel);
}

Value* ProductFactors::panel_vector(const Step& step, int vector) const {
  if (plan_.packing == Packing::off) return unpacked_panel_vector(step.point, vector);
  return b_.load_floats(packed_panel(step, b_.count(vector * loops_.lanes)), loops_.lanes);
}

Value* ProductFactors::scalar(const Step& step, Value* row) const {
  if (plan_.packs_scalars) return b_.load_floats(packed_scalar(step, row), 1);
  return loops_.at_row(step.point, row).value(plan_.scalars);
}

}  // namespace fg::codegen
