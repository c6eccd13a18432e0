#include "codegen/emit_product.h"

#include <algorithm>

#include "codegen/point.h"
#include "codegen/transpose.h"

namespace fg::codegen {
namespace {

using ir::none;
using Packing = ProductPlan::Packing;

struct Range {
  Value *begin = nullptr, *end = nullptr;
};

class ProductEmitter {
 public:
  ProductEmitter(Frame& frame, const FlatNest& nest, const ProductPlan& plan)
      : frame_(frame),
        b_(frame.b),
        nest_(nest),
        plan_(plan),
        lanes_(frame.target.lanes),
        columns_(plan.vectors * lanes_),
        epilogue_(nest.effects(false)) {}

  void emit() {
    reserve_memory();
    Point(frame_, nest_).for_axes(plan_.batch_axes, {}, [&](Point& point) {
      for_pieces(plan_.row_axis, plan_.row_block, [&](Range rows) {
        for_pieces(nest_.lanes, columns_, [&](Range columns) {
          for_pieces(plan_.depth_axes[0], plan_.depth_block, [&](Range depth) {
            rows_ = rows;
            panel_ = columns;
            depth_ = depth;
            if (plan_.packing != Packing::off) pack(point);
            multiply_panel(point);
          });
        });
      });
    });
  }

 private:
  int64_t size_of(int axis) const { return axis == none ? 1 : nest_.axes[axis].extent.size; }

  /// The packed panel is [depth axes][columns], with room for whole vectors along the last depth
  /// axis.
  void reserve_memory() {
    int64_t floats = columns_;
    packed_strides_.resize(plan_.depth_axes.size());
    for (int i = static_cast<int>(plan_.depth_axes.size()) - 1; i >= 0; --i) {
      int64_t size = i == 0 && plan_.depth_block ? plan_.depth_block : size_of(plan_.depth_axes[i]);
      if (floats == columns_) size = llvm::alignTo(size, lanes_);
      packed_strides_[i] = std::exchange(floats, floats * size);
    }
    const int64_t packed = plan_.packing == Packing::off ? 0 : floats;
    int64_t partial_rows = plan_.row_block ? plan_.row_block : size_of(plan_.row_axis);
    for (const int axis : plan_.more_row_axes) partial_rows *= size_of(axis);
    packed_ = frame_.workspace(4 * (packed + (plan_.depth_block ? partial_rows * columns_ : 0)));
    sums_ = plan_.depth_block
                ? b_.floats_after(packed_, packed)
                : b_.local(llvm::ArrayType::get(b_.getFloatTy(), plan_.rows * columns_));
  }

  /// Cuts an axis into pieces. With a `piece` of 0 there is one, with an empty range for "all".
  void for_pieces(int axis, int64_t piece, llvm::function_ref<void(Range)> body) {
    if (piece == 0) return body({});
    frame_.for_runs(nest_, axis, [&](Value* begin, Value* end) { cut({begin, end}, piece, body); });
  }

  void cut(Range range, int64_t piece, llvm::function_ref<void(Range)> body) {
    b_.loop(range.begin, range.end, piece,
            [&](Value* begin) { body({begin, b_.min(b_.plus(begin, piece), range.end)}); });
  }

  /// The runs of an axis within a range from `for_pieces`.
  void for_runs(int axis, Range range, llvm::function_ref<void(Range)> body) {
    if (range.begin) return body(range);
    if (axis == none) return body({b_.count(0), b_.count(1)});
    frame_.for_runs(nest_, axis, [&](Value* begin, Value* end) { body({begin, end}); });
  }

  /// Loops over the current block of depth, `step` at a time along its last axis, and gives the
  /// place of each step in the packed panel.
  void for_depth(const Point& point, int64_t step, llvm::function_ref<void(Point&, Value*)> body,
                 size_t level = 0, Value* packed = nullptr) {
    const int axis = plan_.depth_axes[level];
    const bool is_last = level + 1 == plan_.depth_axes.size();
    const Range block = level == 0 ? depth_ : Range{};
    for_runs(axis, block, [&](Range run) {
      b_.loop(run.begin, run.end, is_last ? step : 1, [&](Value* position) {
        Value* within = block.begin ? b_.CreateNSWSub(position, block.begin) : position;
        Value* place =
            b_.floats_after(packed ? packed : packed_, b_.times(within, packed_strides_[level]));
        Point inner = point.at(axis, position);
        if (is_last) return body(inner, place);
        for_depth(inner, step, body, level + 1, place);
      });
    });
  }

  /// Takes `body(n)` for the first of `choices` that is at least `count`, or else for the last.
  void dispatch(Value* count, std::span<const int64_t> choices,
                llvm::function_ref<void(int)> body) {
    if (choices.size() == 1) return body(static_cast<int>(choices[0]));
    b_.when(
        b_.CreateICmpSLE(count, b_.count(choices[0])), [&] { body(static_cast<int>(choices[0])); },
        [&] { dispatch(count, choices.subspan(1), body); });
  }

  /// Takes `body(vectors)` with the number of vectors that the current panel has.
  void dispatch_vectors(llvm::function_ref<void(int)> body) {
    std::vector<int64_t> widths;
    for (const int64_t piece : frame_.piece_lengths(nest_, nest_.lanes, columns_)) {
      const auto width = static_cast<int64_t>(llvm::alignTo(piece, lanes_));
      if (widths.empty() || widths.back() != width) widths.push_back(width);
    }
    dispatch(b_.CreateSub(panel_.end, panel_.begin), widths,
             [&](int width) { body(width / lanes_); });
  }

  void pack(Point& point) {
    if (plan_.packing == Packing::transpose) {
      return cut(panel_, lanes_, [&](Range columns) {
        Value* column = b_.CreateSub(columns.begin, panel_.begin);
        const bool is_ragged = *frame_.piece_lengths(nest_, nest_.lanes, lanes_).begin() < lanes_;
        Value* count = is_ragged ? b_.CreateSub(columns.end, columns.begin) : b_.count(lanes_);
        for_depth(point.at(nest_.lanes, columns.begin), lanes_, [&](Point& corner, Value* packed) {
          Value* source = corner.address(plan_.panel);
          emit_transpose(b_, lanes_, source, nest_.stride(plan_.panel, nest_.lanes), count,
                         b_.floats_after(packed, column), columns_);
        });
      });
    }
    dispatch_vectors([&](int vectors) {
      for_depth(point, 1, [&](Point& row, Value* packed) {
        for (int v = 0; v < vectors; ++v) {
          Value* vector = panel_vector(row, v);
          b_.store_floats(vector, b_.floats_after(packed, v * lanes_));
        }
      });
    });
  }

  Value* panel_vector(const Point& point, int vector) {
    Value* column = b_.plus(panel_.begin, vector * lanes_);
    Value* count =
        nest_.is_contiguous(plan_.panel, nest_.lanes) ? nullptr : b_.CreateSub(panel_.end, column);
    return point.at_lanes(column, lanes_, count).value(plan_.panel);
  }

  void multiply_panel(Point& outer) {
    const std::set<int64_t> row_counts =
        plan_.row_axis == none ? std::set<int64_t>{1}
                               : frame_.piece_lengths(nest_, plan_.row_axis, plan_.rows);
    const std::vector<int64_t> heights(row_counts.begin(), row_counts.end());
    llvm::AllocaInst* next_sums = b_.variable(sums_);
    outer.for_axes(plan_.more_row_axes, {}, [&](Point& point) {
      for_runs(plan_.row_axis, rows_, [&](Range run) {
        cut(run, plan_.rows, [&](Range rows) {
          Value* sums = plan_.depth_block ? b_.read(next_sums) : sums_;
          Value* height = b_.CreateSub(rows.end, rows.begin);
          dispatch_vectors([&](int vectors) {
            dispatch(height, heights,
                     [&](int count) { multiply_tile(point, rows.begin, count, vectors, sums); });
          });
          Value* is_complete = b_.getTrue();
          if (plan_.depth_block) {
            const int axis = plan_.depth_axes[0];
            is_complete = b_.CreateICmpEQ(
                depth_.end, frame_.length(nest_.axes[axis].extent, nest_.scales[axis]));
            b_.CreateStore(b_.floats_after(sums, b_.times(height, columns_)), next_sums);
          }
          b_.when(is_complete, [&] { finish_tile(point, rows, sums); });
        });
      });
    });
  }

  Point at_row(const Point& point, Value* row) const {
    return plan_.row_axis == none ? point : point.at(plan_.row_axis, row);
  }

  void multiply_tile(const Point& point, Value* first_row, int rows, int vectors, Value* sums) {
    Value* zero = b_.constant(ir::DType::f32, {}, lanes_);
    std::vector<llvm::AllocaInst*> registers(rows * vectors);
    for (llvm::AllocaInst*& sum : registers) sum = b_.variable(zero);
    for_depth(point, 1, [&](Point& step, Value* packed) {
      std::vector<Value*> panel(vectors);
      for (int v = 0; v < vectors; ++v) {
        panel[v] = plan_.packing == Packing::off
                       ? panel_vector(step, v)
                       : b_.load_floats(b_.floats_after(packed, v * lanes_), lanes_);
      }
      for (int r = 0; r < rows; ++r) {
        Value* scalar = b_.widen(at_row(step, b_.plus(first_row, r)).value(plan_.scalars), lanes_);
        for (int v = 0; v < vectors; ++v) {
          llvm::AllocaInst* sum = registers[r * vectors + v];
          b_.CreateStore(b_.multiply_add(scalar, panel[v], b_.read(sum)), sum);
        }
      }
    });
    for (int i = 0; i < registers.size(); ++i) {
      Value* place = b_.floats_after(sums, i / vectors * columns_ + i % vectors * lanes_);
      Value* sum = b_.read(registers[i]);
      if (plan_.depth_block) {
        Value* earlier = b_.load_floats(place, lanes_);
        sum = b_.CreateFAdd(sum, b_.CreateSelect(b_.CreateIsNull(depth_.begin), zero, earlier));
      }
      b_.store_floats(sum, place);
    }
  }

  void finish_tile(Point point, Range rows, Value* sums) {
    point.hoist(epilogue_);
    b_.loop(rows.begin, rows.end, 1, [&](Value* row) {
      Point line = at_row(point, row);
      line.hoist(epilogue_);
      Value* start = b_.floats_after(sums, b_.times(b_.CreateSub(row, rows.begin), columns_));
      line.for_lanes(panel_.begin, panel_.end, lanes_,
                     frame_.piece_lengths(nest_, nest_.lanes, lanes_), [&](Point& here) {
                       Value* column = b_.CreateSub(here.position(nest_.lanes), panel_.begin);
                       here.define(plan_.product,
                                   b_.load_floats(b_.floats_after(start, column), lanes_));
                       here.perform(epilogue_);
                     });
    });
  }

  Frame& frame_;
  Builder& b_;
  const FlatNest& nest_;
  const ProductPlan& plan_;
  const int lanes_, columns_;
  const std::vector<ir::ValueId> epilogue_;
  std::vector<int64_t> packed_strides_;
  Value *packed_ = nullptr, *sums_ = nullptr;
  Range rows_, panel_, depth_;  // the current pieces
};

}  // namespace

void emit_product(Frame& frame, const FlatNest& nest, const ProductPlan& plan) {
  ProductEmitter(frame, nest, plan).emit();
}

}  // namespace fg::codegen
