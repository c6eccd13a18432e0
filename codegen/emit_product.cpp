#include "codegen/emit_product.h"

#include <algorithm>

#include "codegen/bfloat16.h"
#include "codegen/product_factors.h"

namespace fg::codegen {
namespace {

class ProductEmitter : ProductLoops {
 public:
  ProductEmitter(Frame& frame, const FlatNest& nest, const ProductPlan& plan)
      : ProductLoops(frame, nest, plan),
        epilogue_(nest.effects(false)),
        workspace_floats_(plan.depth_block ? rows_in_a_block() * columns : 0),
        factors_(*this, workspace_floats_) {}

  void emit() {
    // Sums wait in the workspace for their next block of depth. Whole ones pass through the stack.
    sums_ = frame.workspace(4 * workspace_floats_);
    if (!plan.depth_block)
      sums_ = b.local(llvm::ArrayType::get(b.getFloatTy(), plan.rows * columns));
    Point(frame, nest).for_axes(plan.batch_axes, nest[plan.product].operands, [&](Point& point) {
      for_pieces(plan.row_axis, plan.row_block, [&](Range rows) {
        factors_.enter_rows(point, rows);
        for_pieces(nest.lanes, columns, [&](Range panel) {
          for_pieces(plan.depth_axes[0], plan.depth_block, [&](Range depth) {
            panel_ = panel;
            depth_ = depth;
            factors_.enter_panel(point, panel, depth);
            multiply_panel(point, rows);
          });
        });
      });
    });
  }

 private:
  int64_t rows_in_a_block() const {
    int64_t rows = plan.row_block ? plan.row_block : size_of(plan.row_axis);
    for (const int axis : plan.more_row_axes) rows *= size_of(axis);
    return rows;
  }

  Value* is_last_block() const {
    if (!plan.depth_block) return b.getTrue();
    const int axis = plan.depth_axes[0];
    return b.CreateICmpEQ(depth_.end, frame.length(nest.axes[axis].extent, nest.scales[axis]));
  }

  void multiply_panel(Point& outer, Range block) {
    llvm::AllocaInst* next_sums = b.variable(sums_);
    outer.for_axes(plan.more_row_axes, {}, [&](Point& point) {
      for_runs(plan.row_axis, block, [&](Range run) {
        cut(run, plan.rows, [&](Range rows) {
          Value* sums = b.read(next_sums);
          if (plan.depth_block)
            b.CreateStore(b.floats_after(sums, b.times(length_of(rows), columns)), next_sums);
          if (!plan.prefetched.empty()) b.when(is_last_block(), [&] { prefetch(point, rows); });
          with_vectors_of(panel_, [&](int vectors) {
            with_rows_of(rows, [&](int height) {
              const std::vector<Value*> tile = multiply_tile(point, rows.begin, height, vectors);
              if (plan.finishes_in_registers)
                return finish_in_registers(point, rows.begin, tile, vectors);
              set_aside(tile, vectors, sums);
            });
          });
          if (plan.finishes_in_registers) return;
          b.when(is_last_block(), [&] { finish_tile(point, rows, sums); });
        });
      });
    });
  }

  /// What the epilogue needs from far away arrives while the tile is being summed.
  void prefetch(const Point& point, Range rows) {
    constexpr int floats_a_line = 16;
    b.loop(rows.begin, rows.end, 1, [&](Value* row) {
      Point start = at_row(point, row).at(nest.lanes, panel_.begin);
      for (const ir::ValueId access : plan.prefetched) {
        Value* address = start.address(access);
        for (int column = 0; column < columns; column += floats_a_line) {
          b.prefetch(b.floats_after(address, column), nest[access].writes());
        }
      }
    });
  }

  /// The sums, row by row.
  std::vector<Value*> multiply_tile(const Point& point, Value* first_row, int rows, int vectors) {
    Value* zero = b.constant(ir::DType::f32, {}, lanes);
    std::vector<llvm::AllocaInst*> registers(rows * vectors);
    for (llvm::AllocaInst*& sum : registers) sum = b.variable(zero);
    for_depth(point, depth_, plan.depth_a_lane, [&](Step& step) {
      std::vector<Value*> panel(vectors);
      for (int v = 0; v < vectors; ++v) panel[v] = factors_.panel_vector(step, v);
      for (int r = 0; r < rows; ++r) {
        Value* scalar = b.widen(factors_.scalar(step, b.plus(first_row, r)), lanes);
        for (int v = 0; v < vectors; ++v) {
          llvm::AllocaInst* sum = registers[r * vectors + v];
          b.CreateStore(plan.depth_a_lane == 1
                            ? b.multiply_add(scalar, panel[v], b.read(sum))
                            : emit_bfloat16_dot(b, scalar, panel[v], b.read(sum)),
                        sum);
        }
      }
    });
    std::vector<Value*> tile(registers.size());
    std::ranges::transform(registers, tile.begin(),
                           [&](llvm::AllocaInst* sum) { return b.read(sum); });
    return tile;
  }

  /// Every load comes before any store, so that none waits for a store to the row before it.
  void finish_in_registers(const Point& point, Value* first_row, const std::vector<Value*>& tile,
                           int vectors) {
    const bool is_ragged = *frame.piece_lengths(nest, nest.lanes, lanes).begin() < lanes;
    std::vector<Point> points;
    points.reserve(tile.size());
    for (int i = 0; i < tile.size(); ++i) {
      Value* column = b.plus(panel_.begin, i % vectors * lanes);
      Value* count =
          is_ragged && i % vectors == vectors - 1 ? b.CreateSub(panel_.end, column) : nullptr;
      Point& here = points.emplace_back(
          at_row(point, b.plus(first_row, i / vectors)).at_lanes(column, lanes, count));
      here.define(plan.product, tile[i]);
      here.prepare(epilogue_);
    }
    for (Point& here : points) here.perform(epilogue_);
  }

  void set_aside(const std::vector<Value*>& tile, int vectors, Value* sums) {
    for (int i = 0; i < tile.size(); ++i) {
      Value* place = b.floats_after(sums, i / vectors * columns + i % vectors * lanes);
      Value* sum = tile[i];
      if (plan.depth_block) {
        Value* earlier = b.load_floats(place, lanes);
        Value* zero = b.constant(ir::DType::f32, {}, lanes);
        sum = b.CreateFAdd(sum, b.CreateSelect(b.CreateIsNull(depth_.begin), zero, earlier));
      }
      b.store_floats(sum, place);
    }
  }

  /// Rolled loops, so that an epilogue of any size is emitted once.
  void finish_tile(Point point, Range rows, Value* sums) {
    const std::set<int64_t> pieces = frame.piece_lengths(nest, nest.lanes, lanes);
    point.hoist(epilogue_);
    const auto finish_row = [&](Value* row) {
      Point line = at_row(point, row);
      line.hoist(epilogue_);
      Value* start = b.floats_after(sums, b.times(b.CreateSub(row, rows.begin), columns));
      line.for_lanes(panel_.begin, panel_.end, lanes, pieces, [&](Point& here) {
        Value* column = b.CreateSub(here.position(nest.lanes), panel_.begin);
        here.define(plan.product, b.load_floats(b.floats_after(start, column), lanes));
        here.perform(epilogue_);
      });
    };
    b.loop(b.count(0), b.count(plan.finishing_step), 1, [&](Value* round) {
      b.loop(b.CreateNSWAdd(rows.begin, round), rows.end, plan.finishing_step, finish_row);
    });
  }

  const std::vector<ir::ValueId> epilogue_;
  int64_t workspace_floats_;
  ProductFactors factors_;
  Value* sums_ = nullptr;
  Range panel_, depth_;  // the current pieces
};

}  // namespace

void emit_product(Frame& frame, const FlatNest& nest, const ProductPlan& plan) {
  ProductEmitter(frame, nest, plan).emit();
}

}  // namespace fg::codegen
