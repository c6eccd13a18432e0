#include "codegen/product_plan.h"

#include <algorithm>
#include <limits>

namespace fg::codegen {
namespace {

using ir::axis_bit;
using ir::AxisSet;
using ir::none;

constexpr int most_rows = 16, most_vectors = 8;
constexpr int fewest_tiles_to_copy_for = 6;

int64_t pieces(int64_t size, int64_t piece) { return (size + piece - 1) / piece; }

/// The equal piece, a multiple of `grain`, that cuts `size` into as few as pieces of `most` would.
int64_t even_piece(int64_t size, int64_t most, int64_t grain) {
  return size <= most ? 0 : pieces(pieces(size, pieces(size, most)), grain) * grain;
}

/// Two multiply-adds and two loads a cycle, and four cycles before a sum can be added to again.
double tile_cycles(int64_t rows, int64_t vectors, int64_t depth) {
  if (rows == 0 || vectors == 0) return 0;
  const double sums = rows * vectors, loads = rows + vectors;
  return depth * (std::max({sums / 2, loads / 2, 4.0}) + loads / 16) + 20;
}

void choose_register_tile(ProductPlan& plan, int64_t rows, int64_t vectors, int64_t depth,
                          int registers) {
  double best = std::numeric_limits<double>::infinity();
  for (int v = 1; v <= std::min<int64_t>(most_vectors, vectors); ++v) {
    // Beside the sums: a row of the panel, a scalar, and one to spare, without which LLVM spills.
    const int64_t fitting = std::min<int64_t>({most_rows, rows, (registers - v - 2) / v, registers * 3 / 4 / v});
    for (int r = 1; r <= fitting; ++r) {
      const auto strip = [&](int64_t width) {
        const int64_t whole = rows / r;
        return whole * tile_cycles(r, width, depth) + tile_cycles(rows % r, width, depth);
      };
      const int64_t whole = vectors / v;
      // A ragged edge also takes more code.
      const double cycles = (whole * strip(v) + strip(vectors % v)) * (vectors % v ? 1.01 : 1);
      if (cycles >= best) continue;
      best = cycles;
      plan.rows = r;
      plan.vectors = v;
    }
  }
}

void sort_axes(ProductPlan& plan, const FlatNest& nest) {
  const AxisSet others = nest.kept_axes() & ~axis_bit(nest.lanes);
  plan.batch_axes = nest.loop_order(others & nest.varies[plan.panel]);
  plan.more_row_axes = nest.loop_order(others & ~nest.varies[plan.panel]);
  const auto longest = std::ranges::max_element(
      plan.more_row_axes, {}, [&](int axis) { return nest.axes[axis].extent.size; });
  if (longest != plan.more_row_axes.end()) {
    plan.row_axis = *longest;
    plan.more_row_axes.erase(longest);
  }
  plan.depth_axes = nest.loop_order(nest.reduced_axes());
  const auto contiguous = std::ranges::find_if(
      plan.depth_axes, [&](int axis) { return nest.is_contiguous(plan.panel, axis); });
  if (contiguous != plan.depth_axes.end())
    std::rotate(contiguous, contiguous + 1, plan.depth_axes.end());
}

ProductPlan::Packing choose_packing(const ProductPlan& plan, const FlatNest& nest,
                                    const ir::Target& target) {
  using enum ProductPlan::Packing;
  if (nest.jumps_along(plan.panel, nest.lanes)) return copy;
  if (nest.stride(plan.panel, nest.lanes) != 1) {
    return nest.is_contiguous(plan.panel, plan.depth_axes.back()) ? transpose : copy;
  }
  const int64_t step = nest.stride(plan.panel, plan.depth_axes.back());
  const int64_t tiles = nest.points(nest.kept_axes() & ~nest.varies[plan.panel]) / plan.rows;
  const bool scattered = step > 2 * plan.vectors * target.lanes &&
                         nest.points(nest.reduced_axes()) * step * 4 > target.l1;
  return tiles >= fewest_tiles_to_copy_for && (scattered || step % target.lanes != 0) ? copy : off;
}

}  // namespace

std::optional<ProductPlan> plan_product(const FlatNest& nest, const ir::Target& target) {
  const ir::ValueId product = nest.contraction();
  if (product == none || nest.lanes == none || nest.axes[nest.lanes].is_reduced() ||
      !nest.reduced_axes()) {
    return std::nullopt;
  }
  ProductPlan plan{product, nest[product].operands[0], nest[product].operands[1]};
  if (nest.varies_along(plan.scalars, nest.lanes)) std::swap(plan.panel, plan.scalars);
  if (nest.varies_along(plan.scalars, nest.lanes) || !nest.varies_along(plan.panel, nest.lanes)) {
    return std::nullopt;
  }
  sort_axes(plan, nest);

  const int64_t rows = plan.row_axis == none ? 1 : nest.axes[plan.row_axis].extent.size;
  const int64_t vectors = pieces(nest.axes[nest.lanes].extent.size, target.lanes);
  const int64_t depth = nest.points(nest.reduced_axes());
  choose_register_tile(plan, rows, vectors, depth, target.registers);
  plan.packing = choose_packing(plan, nest, target);

  // A panel takes up to a quarter of L2, and a block of rows up to half.
  const ir::Axis& outermost = nest.axes[plan.depth_axes[0]];
  const int64_t panel_depth =
      std::min<int64_t>(target.l2 / 4 / (plan.vectors * target.lanes * 4), 1024);
  if (outermost.spans == none) {
    const int64_t most = std::max<int64_t>(1, panel_depth / (depth / outermost.extent.size));
    plan.depth_block =
        even_piece(outermost.extent.size, most, plan.depth_axes.size() == 1 ? target.lanes : 1);
  }
  if (plan.row_axis != none && nest.axes[plan.row_axis].spans == none) {
    // Each block packs the panels anew, which fewer rows than this would not repay.
    constexpr int64_t fewest_rows = 576;
    plan.row_block =
        even_piece(rows, std::max(fewest_rows, target.l2 / 2 / (depth * 4)), plan.rows);
  }
  return plan;
}

}  // namespace fg::codegen
