#include "codegen/product_plan.h"

#include <algorithm>
#include <limits>
#include <set>

namespace fg::codegen {
namespace {

using ir::axis_bit;
using ir::AxisSet;
using ir::ceil_divide;
using ir::none;

constexpr int most_rows = 16, most_vectors = 8;
constexpr int fewest_tiles_to_copy_for = 6;

bool has_spans(const FlatNest& nest) {
  return std::ranges::any_of(nest.axes, [](const ir::Axis& axis) { return axis.spans != none; });
}

/// The equal piece, a multiple of `grain`, that cuts `size` into as few as pieces of `most` would.
int64_t even_piece(int64_t size, int64_t most, int64_t grain) {
  return size <= most ? 0 : ir::round_up(ceil_divide(size, ceil_divide(size, most)), grain);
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
    const int64_t fitting =
        std::min<int64_t>({most_rows, rows, (registers - v - 2) / v, registers * 3 / 4 / v});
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
  // Loads that straddle cache lines only matter once the panel has to come from L2.
  const bool straddles =
      step % target.lanes != 0 && nest.points(nest.varies[plan.panel]) * 4 > target.l1;
  return tiles >= fewest_tiles_to_copy_for && (scattered || straddles) ? copy : off;
}

/// Scalars are packed to round them, or because their stride crowds them into a few cache sets.
/// Either has to be repaid by the panels that then use them.
void choose_scalar_packing(ProductPlan& plan, const FlatNest& nest, const ir::Target& target) {
  const int last = plan.depth_axes.back();
  if (has_spans(nest) || plan.row_axis == none || !plan.more_row_axes.empty() ||
      !(nest.is_contiguous(plan.scalars, last) ||
        nest.is_contiguous(plan.scalars, plan.row_axis))) {
    return;
  }
  const auto size = [&](int axis) { return nest.axes[axis].extent.size; };
  constexpr int64_t fewest_columns_to_move = 256;
  if (target.bfloat16 &&
      std::min({size(plan.row_axis), size(nest.lanes), size(last)}) >= target.smallest_to_round) {
    plan.depth_a_lane = 2;
    plan.packs_scalars = true;
    if (plan.packing == ProductPlan::Packing::off) plan.packing = ProductPlan::Packing::copy;
    return;
  }
  const int64_t step = 4 * nest.stride(plan.scalars, last), alignment = step & -step;
  plan.packs_scalars =
      step > 4 && size(nest.lanes) >= fewest_columns_to_move && alignment * size(last) > target.l2;
}

void choose_blocks(ProductPlan& plan, const FlatNest& nest, const ir::Target& target) {
  // A panel takes up to a quarter of L2, and a block of rows up to half.
  const int64_t depth = nest.points(nest.reduced_axes());
  const ir::Axis& outermost = nest.axes[plan.depth_axes[0]];
  const int64_t panel_depth =
      std::min<int64_t>(target.l2 / 4 / (plan.vectors * target.lanes * 4), 1024) *
      plan.depth_a_lane;
  if (outermost.spans == none) {
    const int64_t most = std::max<int64_t>(1, panel_depth / (depth / outermost.extent.size));
    const int64_t grain = plan.depth_axes.size() == 1 ? target.lanes * plan.depth_a_lane : 1;
    plan.depth_block = even_piece(outermost.extent.size, most, grain);
  }
  if (plan.row_axis != none && nest.axes[plan.row_axis].spans == none) {
    // Each block packs the panels anew, which fewer rows than this would not repay.
    constexpr int64_t fewest_rows = 576;
    const int64_t fitting = target.l2 / 2 / (depth * 4) * plan.depth_a_lane;
    plan.row_block =
        even_piece(nest.axes[plan.row_axis].extent.size, std::max(fewest_rows, fitting), plan.rows);
  }
}

/// A shallow product feels its epilogue's loop, and a short epilogue costs little to repeat.
bool should_finish_in_registers(const ProductPlan& plan, const FlatNest& nest) {
  constexpr int deepest = 128, longest = 4;
  int cost = 0;
  for (const ir::Instruction& instruction : nest.body) cost += ir::info(instruction.op).cost;
  return !plan.depth_block && !has_spans(nest) && nest.points(nest.reduced_axes()) <= deepest &&
         cost <= longest && nest.effects(false).size() == 1;
}

/// A row shorter than a vector overlaps the next, whose load would wait for its update in place.
int64_t choose_finishing_step(const ProductPlan& plan, const FlatNest& nest, int lanes) {
  int64_t step = 1;
  for (const ir::ValueId write : nest.effects(false)) {
    const bool is_update =
        nest[write].kind == ir::Instruction::Kind::accumulate ||
        std::ranges::count(nest.body, nest[write].buffer, &ir::Instruction::buffer) > 1;
    if (!nest[write].writes() || !is_update || plan.row_axis == none) continue;
    const int64_t stride = nest.stride(write, plan.row_axis);
    if (stride > 1) step = std::max(step, ceil_divide(lanes, stride));
  }
  return step;
}

/// Whether an access is likely to miss this core's caches: its buffer is too large for them, or
/// another core may have had it last.
bool is_far(const FlatNest& nest, ir::ValueId access, const Frame& frame) {
  const ir::Buffer& buffer = frame.buffers[nest[access].buffer];
  const bool is_shared =
      !llvm::isa<llvm::Constant>(frame.thread) && buffer.space != ir::Buffer::Space::scratch;
  return buffer.bytes() > frame.target.l2 / 2 || is_shared;
}

void choose_prefetches(ProductPlan& plan, const FlatNest& nest, const Frame& frame) {
  // Backwards, so that a buffer which is read and then written is fetched for writing.
  std::set<ir::BufferId> seen;
  for (ir::ValueId access = nest.size() - 1; access >= 0; --access) {
    const ir::Instruction& instruction = nest[access];
    if (instruction.buffer != none && !nest.is_factor(access) && is_far(nest, access, frame) &&
        nest.is_contiguous(access, nest.lanes) && nest.varies_along(access, plan.row_axis) &&
        seen.insert(instruction.buffer).second) {
      plan.prefetched.push_back(access);
    }
  }
}

}  // namespace

std::optional<ProductPlan> plan_product(const FlatNest& nest, const Frame& frame) {
  const ir::Target& target = frame.target;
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
  const int64_t vectors = ceil_divide(nest.axes[nest.lanes].extent.size, target.lanes);
  const int64_t depth = nest.points(nest.reduced_axes());
  choose_register_tile(plan, rows, vectors, depth, target.registers);
  plan.packing = choose_packing(plan, nest, target);
  choose_scalar_packing(plan, nest, target);
  choose_blocks(plan, nest, target);
  plan.finishes_in_registers = should_finish_in_registers(plan, nest);
  plan.finishing_step = choose_finishing_step(plan, nest, target.lanes);
  choose_prefetches(plan, nest, frame);
  return plan;
}

}  // namespace fg::codegen
