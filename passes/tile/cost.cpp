#include "passes/tile/cost.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace fg::passes {
namespace {

using namespace ir;

// Round figures for a recent server core; only their ratios matter. In cycles a byte:
constexpr double from_l1 = 0.006, from_l2 = 0.025, from_l3 = 0.07, from_memory = 0.2;
constexpr double from_another_core = 0.2, to_pack = 0.03;  // on top of those
// In cycles. A row that is cut breaks the prefetcher's stream, and where two threads meet in one
// they fight over a cache line.
constexpr double nest_entry = 40, product_entry = 160, row_entry = 10, contested_row = 120;

/// For each nest in a group. Between equals, small groups compile faster and recur more often.
constexpr double size_handicap = 0.0005;

constexpr AxisSet every_axis = ~AxisSet{0};

}  // namespace

/// What a schedule makes of something that varies along some of the axes.
class CostModel::Split : public Schedule {
 public:
  Split(const Load& load, const Schedule& schedule, int all_threads)
      : Schedule(schedule),
        load_(load),
        threads_(threading == Threading::off ? 1 : all_threads),
        turns_(std::ceil(trips(shared) / threads_)) {}

  bool is_inside() const { return threading == Threading::inside; }
  double threads() const { return threads_; }

  double trips(AxisSet axes) const {
    return product_over(axes, [](double size, double tile) { return std::ceil(size / tile); });
  }
  double trips_a_thread() const { return turns_ * trips(~shared); }

  /// One tile's part.
  double tile_share(AxisSet axes) const {
    return product_over(axes, [](double size, double tile) { return tile / size; });
  }
  /// The slowest thread's part.
  double thread_share(AxisSet axes = every_axis) const {
    return is_inside() ? 1 / threads_ : std::min(1.0, turns_ * tile_share(axes & shared));
  }
  /// The part that a causal mask would leave. Other masks are taken to be like it.
  double live(bool skippable) const { return skippable ? (1 + tile_share(load_.masked)) / 2 : 1; }

  /// How often the slowest thread touches each of these bytes.
  double repeats(const Traffic& traffic) const {
    return trips(~traffic.axes) * thread_share() * live(traffic.skippable);
  }

 private:
  double product_over(AxisSet axes, double (*factor)(double size, double tile)) const {
    double product = 1;
    for (axes &= tiled; axes; axes &= axes - 1) {
      const int axis = std::countr_zero(axes);
      product *= factor(load_.sizes[axis], tiles[axis]);
    }
    return product;
  }

  const Load& load_;
  double threads_, turns_;
};

CostModel::CostModel(const Module& module, Target target) : target_(std::move(target)) {
  double bytes = 0;
  for (const Buffer& buffer : module.buffers) {
    // Of a table of integers, such as a data set, a step reads little.
    if (buffer.type.dtype == DType::f32) bytes += buffer.type.bytes();
  }
  between_groups_ = target_.threads > 1 ? from_l3 : std::min(from_l3, cycles_a_byte(bytes));
  between_steps_ = std::max(between_groups_, cycles_a_byte(bytes / target_.threads));
}

double CostModel::cycles(const Load& load, const Schedule& schedule) const {
  const Split split(load, schedule, target_.threads);
  double total =
      (load.arithmetic + load.skippable_arithmetic * split.live(true)) * split.thread_share() +
      (load.nests * nest_entry + load.products * product_entry) * split.trips_a_thread() +
      moving(load, split);
  if (split.threads() > 1) {
    total +=
        target_.barrier_cycles * (split.is_inside() ? split.trips(every_axis) * load.nests : 1);
  }
  for (int axis = 0; axis < max_group_axes; ++axis) {
    const double contested = split.shared & axis_bit(axis) ? load.written_rows[axis] : 0;
    total += (load.rows[axis] * (split.trips(axis_bit(axis)) - 1) * row_entry +
              contested * contested_row) *
             split.thread_share();
  }
  for (const double bytes : load.large_results) total += bytes * surcharge_a_byte(bytes);
  return total * (1 + size_handicap * (load.nests - 1));
}

double CostModel::moving(const Load& load, const Split& split) const {
  // What a trip touches twice is as near as its widest nest allows. What it shares with the next
  // trip has to outlast all of its nests.
  double nest_bytes = 0, trip_bytes = 0;
  for (const Traffic& traffic : load.traffic) {
    const double part = split.tile_share(traffic.axes) * split.live(traffic.skippable);
    nest_bytes += traffic.widest * part;
    trip_bytes +=
        (traffic.external + traffic.accumulated + std::min(traffic.internal, traffic.widest)) *
        part;
  }
  const double least = split.is_inside() ? from_l3 : 0;
  const double within_trip = std::max(least, cycles_a_byte(std::min(nest_bytes, trip_bytes)));
  const double between_trips = std::max(least, cycles_a_byte(trip_bytes));

  double total = 0;
  for (const Traffic& traffic : load.traffic) {
    const double first = split.thread_share(traffic.axes), repeats = split.repeats(traffic);
    // Threads take runs of trips, so only the outermost shared axis divides them cleanly.
    const bool is_at_home = split.is_inside() || (traffic.home & split.shared & -split.shared);
    const double crossing = is_at_home ? 0 : from_another_core * (1 - 1.0 / target_.threads);
    total +=
        (traffic.external * (between_groups_ + crossing) +
         traffic.stale * (between_steps_ - between_groups_)) *
            first +
        traffic.external * std::max(0.0, repeats - first) * between_trips +
        ((traffic.touched - traffic.external) * within_trip + traffic.packed * to_pack) * repeats +
        accumulating(traffic, split, between_trips);
    // Tiles that are still large pay from half to all of what the whole would. Those that each
    // thread has its own of count double, however many threads there are.
    const double held =
        traffic.largest_internal * split.tile_share(traffic.axes) * (split.is_inside() ? 1 : 2);
    if (held > large_temporary(target_)) {
      total += traffic.internal * surcharge_a_byte(traffic.largest_internal) *
               (1 - large_temporary(target_) / held / 2);
    }
  }
  return total;
}

/// Sums over a tiled axis are cleared, added to on every trip, and combined afterwards.
double CostModel::accumulating(const Traffic& traffic, const Split& split,
                               double between_trips) const {
  if (!(split.tiled & ~traffic.axes)) return 0;
  const bool has_partials = split.shared & ~traffic.axes;
  const double bytes = traffic.accumulated * (has_partials ? split.threads() : 1);
  return bytes * (2 * between_groups_ + (has_partials ? from_another_core / 2 : 0) +
                  surcharge_a_byte(bytes)) +
         2 * traffic.accumulated * split.repeats(traffic) * between_trips;
}

/// Stands for the memory that a large temporary takes. The larger it is, the more that matters.
double CostModel::surcharge_a_byte(double bytes) const {
  const double times_too_large = bytes / large_temporary(target_);
  return times_too_large > 1 ? times_too_large / 2 : 0;
}

/// A cache starts to miss when it is half full.
double CostModel::cycles_a_byte(double working_set) const {
  const auto missed = [&](double capacity) {
    return std::clamp(working_set / capacity - 0.5, 0.0, 1.0);
  };
  return from_l1 + missed(target_.l1) * (from_l2 - from_l1) +
         missed(target_.l2) * (from_l3 - from_l2) +
         missed(static_cast<double>(target_.l3) / target_.threads) * (from_memory - from_l3);
}

}  // namespace fg::passes
