#include "passes/gpu/block_cost.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "passes/tile/footprint.h"

namespace fg::passes {
namespace {

using namespace ir;

// Round figures for one multiprocessor of a recent card; only their ratios matter.
constexpr double instructions_a_cycle = 80, bytes_a_cycle = 32, uncached_bytes_a_cycle = 13;
constexpr double products_a_cycle = 160;  // multiply-adds on the tensor cores, in f32 accuracy
constexpr double far_load = 450, near_load = 60, for_each_id = 20, nest_wait = 150;
constexpr double block_start = 100, nest_setup = 80, pass_setup = 250;
constexpr double resident_blocks = 2;
constexpr double work_weight = 2;  // of a lone task's share of the card, beside its time
constexpr double points_in_flight = 8 * block_threads;
constexpr double sector_elements = 8;  // the least that a load or a store moves
constexpr double largest_pass = 90;    // rows and columns of a product that a block takes at once

double points_of(const TileShape& tile, AxisSet axes) {
  double points = 1;
  for (; axes; axes &= axes - 1) points *= static_cast<double>(tile[std::countr_zero(axes)]);
  return points;
}

double rounded_up(double size, double unit) { return std::ceil(size / unit) * unit; }

}  // namespace

double cycles_past_cache(double bytes, const Target& target) {
  return (bytes / uncached_bytes_a_cycle - bytes / bytes_a_cycle) / target.threads;
}

void for_smaller_tiles(TileShape tile, AxisSet axes,
                       const std::function<void(const TileShape&)>& visit) {
  visit(tile);
  for (; axes; axes &= axes - 1) {
    for (int64_t& size = tile[std::countr_zero(axes)]; size > 1; visit(tile)) {
      const bool halves_evenly = size % 2 == 0 && (size % 32 == 0 || size < 16);
      size = halves_evenly ? size / 2 : static_cast<int64_t>(std::bit_floor<uint64_t>(size - 1));
    }
  }
}

BlockCost& BlockCost::operator+=(const BlockCost& other) {
  busy += other.busy;
  waiting += other.waiting;
  return *this;
}

double BlockCost::cycles(double blocks, const Target& target) const {
  const double turns = std::ceil(blocks / target.threads);
  return turns * (busy + block_start) + std::ceil(turns / resident_blocks) * waiting;
}

NestCost::NestCost(const Nest& nest)
    : parallel_(nest.axes_of(Axis::Kind::parallel)),
      kept_(nest.kept_axes()),
      reduced_(nest.reduced_axes()) {
  for (const Axis& axis : nest.axes) sizes_.push_back(axis.extent.size);
  const Effort effort = effort_of(nest);
  inner_ = effort.inner;
  epilogue_ = effort.epilogue;
  int64_t most = 0;
  const std::vector<AxisSet> variation = nest.variation();
  for (ValueId value = 0; value < nest.size(); ++value) {
    const Instruction& access = nest[value];
    if (access.buffer == none) continue;
    int contiguous = none;
    for (int axis = 0; axis < nest.rank() && !access.index.empty(); ++axis) {
      if (access.index.back().coefficient(Variable::axis(axis)) == 1) contiguous = axis;
    }
    if (contiguous != none && nest.points(variation[value]) > most) {
      most = nest.points(variation[value]);
      adjacent_ = axis_bit(contiguous);
    }
    accesses_.push_back(
        {access.buffer, variation[value], contiguous, access.is_load(), nest.is_factor(value)});
  }
  if (const ValueId product = nest.contraction(); product != none) {
    const AxisSet left = variation[nest[product].operands[0]] & parallel_;
    const AxisSet right = variation[nest[product].operands[1]] & parallel_;
    rows_ = left & ~right;
    columns_ = right & ~left;
  }
}

BlockCost NestCost::of(const TileShape& tile, const std::function<bool(BufferId)>& is_near) const {
  const double rows = points_of(tile, rows_), columns = points_of(tile, columns_);
  const bool is_product = rows > 1 && columns > 1;
  double bytes = 0, factor_bytes = 0, load = near_load;
  for (const Access& access : accesses_) {
    if (access.is_load && is_near && is_near(access.buffer)) continue;
    double moved = sizeof(float) * points_of(tile, access.axes);
    if (const int axis = access.contiguous_axis; axis != none && tile[axis] < sizes_[axis])
      moved *= std::max(1.0, std::min<double>(sector_elements, sizes_[axis]) / tile[axis]);
    if (is_product && access.is_factor) {
      factor_bytes += moved * std::max(1.0, (access.axes & rows_ ? columns : rows) / largest_pass);
    } else {
      bytes += moved;
      if (access.is_load) load = far_load;
    }
  }
  const double results = points_of(tile, kept_);
  const double points = is_product ? results : results * points_of(tile, reduced_);
  BlockCost cost{nest_setup + (inner_ * points + epilogue_ * results) / instructions_a_cycle +
                     bytes / bytes_a_cycle,
                 nest_wait * (reduced_ ? 2 : 1) + load * std::ceil(points / points_in_flight)};
  cost.waiting += far_load * (points_of(tile, kept_ & ~parallel_) - 1);  // ordered points
  if (is_product) cost += of_product(tile, factor_bytes);
  return cost;
}

BlockCost NestCost::of_product(const TileShape& tile, double factor_bytes) const {
  const double rows = points_of(tile, rows_), columns = points_of(tile, columns_);
  const double batch = points_of(tile, parallel_ & ~rows_ & ~columns_);
  const double area = std::min(rounded_up(rows, 16) * rounded_up(columns, 8),
                               rounded_up(rows, 8) * rounded_up(columns, 16));
  const double arithmetic =
      batch * area * rounded_up(points_of(tile, reduced_), 16) / products_a_cycle;
  const double loading = factor_bytes / bytes_a_cycle;
  const double passes = batch * std::ceil(area / (largest_pass * largest_pass));
  return {passes * pass_setup + std::max(arithmetic, loading) + std::min(arithmetic, loading) / 2,
          passes * (nest_wait + (factor_bytes > 0 ? far_load : near_load))};
}

/// Tries every mix of sizes for a product's rows, its columns and the other axes. Kernels are
/// shared with other tasks, so a tile's work counts as well as its time.
NestCost::Alone NestCost::alone(const Target& target) const {
  // A scatter is shared out by its ids, and takes as long as the commonest of them.
  if (const double ids = points_of(sizes_, kept_ & ~parallel_); ids > 1)
    return {sizes_, far_load + ids * for_each_id};
  Alone best;
  const AxisSet columns = columns_ ? columns_ : parallel_ & adjacent_;
  double least = std::numeric_limits<double>::infinity();
  const auto consider = [&](const TileShape& tile) {
    double blocks = 1;
    for (size_t axis = 0; axis < tile.size(); ++axis)
      blocks *= std::ceil(static_cast<double>(sizes_[axis]) / tile[axis]);
    const BlockCost block = of(tile);
    const double cycles = block.cycles(blocks, target);
    const double work = blocks * (block.busy + block.waiting / resident_blocks) / target.threads;
    if (cycles + work_weight * work >= least) return;
    least = cycles + work_weight * work;
    best = {tile, cycles};
  };
  for_smaller_tiles(sizes_, parallel_ & ~rows_ & ~columns, [&](const TileShape& matrices) {
    for_smaller_tiles(matrices, rows_,
                      [&](const TileShape& rows) { for_smaller_tiles(rows, columns, consider); });
  });
  return best;
}

}  // namespace fg::passes
