#include "codegen/gpu/warp_plan.h"

#include <algorithm>
#include <limits>

#include "codegen/gpu/sweep.h"

namespace fg::codegen {
namespace {

constexpr int block_warps = ir::block_threads / ir::warp_threads;
constexpr int64_t smallest_product = 512;  // multiply-adds
constexpr int staged_groups = 6;           // each takes four registers, twice over

/// Cycles for the block.
double cycles_of(const WarpPlan& plan, const FlatNest& nest, int64_t chunks) {
  constexpr double pass_start = 400, stage_wait = 150, tile_product = 42, group_load = 8,
                   group_split = 14, sums_a_cycle = 16;
  constexpr int tensor_cores = 4;
  const auto& [left, right] = plan.sides;
  const int groups = left.groups + right.groups;
  const double multiplying =
      tile_product * left.groups / 2 * right.groups * ceil_divide(plan.warps(), tensor_cores);
  const double chunk =
      std::max(multiplying, group_load * groups * plan.warps()) + group_split * groups;
  const double stages = ceil_divide(chunks, plan.stage);
  const double passes = ceil_divide(nest.points(left.axes), left.rows()) *
                        ceil_divide(nest.points(right.axes), right.rows());
  return passes * (pass_start + stages * (stage_wait + plan.stage * chunk) +
                   plan.depth_warps * left.rows() * right.rows() / sums_a_cycle);
}

WarpPlan cheapest_plan(const FlatNest& nest, std::array<WarpPlan::Side, 2> sides) {
  const int64_t chunks = ceil_divide(nest.points(nest.reduced_axes()), WarpPlan::chunk);
  WarpPlan best;
  double best_cycles = std::numeric_limits<double>::infinity();
  const auto try_warps = [&](WarpPlan plan) {
    auto& [left, right] = plan.sides;
    for (left.warps = 1; left.warps <= block_warps; left.warps *= 2) {
      for (right.warps = 1; left.warps * right.warps <= block_warps; right.warps *= 2) {
        for (plan.depth_warps = 1; plan.warps() <= block_warps; plan.depth_warps *= 2) {
          const int64_t each = ceil_divide(chunks, plan.depth_warps);
          const int most = std::max(1, staged_groups / (left.groups + right.groups));
          plan.stage = static_cast<int>(ceil_divide(each, ceil_divide(each, most)));
          const double cycles = cycles_of(plan, nest, each);
          if (cycles >= best_cycles) continue;
          best = plan;
          best_cycles = cycles;
        }
      }
    }
  };
  for (int turn = 0; turn < 2; ++turn, std::swap(sides[0], sides[1])) {
    for (sides[0].groups = 2; sides[0].groups <= 4; sides[0].groups *= 2) {
      for (sides[1].groups = 1; sides[1].groups <= 4; sides[1].groups *= 2) try_warps({sides});
    }
  }
  return best;
}

}  // namespace

std::optional<WarpPlan> plan_warps(const FlatNest& nest) {
  const ir::ValueId product = nest.contraction();
  if (product == ir::none || !nest.reduced_axes() ||
      std::ranges::count_if(nest.body, &ir::Instruction::is_reduce) > 1 ||
      !nest.effects(true).empty()) {
    return std::nullopt;
  }
  std::array<WarpPlan::Side, 2> sides;
  for (int side = 0; side < 2; ++side) {
    const ir::ValueId factor = nest[product].operands[side],
                      other = nest[product].operands[1 - side];
    sides[side] = {factor, nest.varies[factor] & ~nest.varies[other] & nest.kept_axes()};
    const auto jumps = [&](int axis) { return nest.jumps_along(factor, axis); };
    if (!sides[side].axes || std::ranges::any_of(nest.loop_order(nest.reduced_axes()), jumps))
      return std::nullopt;
  }
  if (nest.points(sides[0].axes | sides[1].axes | nest.reduced_axes()) < smallest_product)
    return std::nullopt;
  return cheapest_plan(nest, sides);
}

}  // namespace fg::codegen
