#include "passes/tile/cost.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

namespace fg::passes {
namespace {

using namespace ir;
using Threading = Schedule::Threading;

// Cycles a byte, and cycles. Round figures for a recent server core; only their ratios matter.
constexpr double from_l1 = 0.006, from_l2 = 0.025, from_l3 = 0.07, from_memory = 0.2;
constexpr double from_another_core = 0.2;  // on top of those
// A row that is cut breaks the prefetcher's stream, and where threads meet they fight over a line.
constexpr double row_start = 10, contested_row = 120;
constexpr double to_pack = 0.03;
constexpr double nest_start = 40, product_start = 200;

/// For each nest in a group. Between equals, small groups compile faster and recur more often.
constexpr double size_handicap = 0.0005;

int64_t trips_of(int64_t size, int64_t tile) { return (size + tile - 1) / tile; }

}  // namespace

CostModel::CostModel(const Module& module, std::span<const BufferUse> uses, Target target)
    : module_(module),
      uses_(uses),
      target_(std::move(target)),
      large_temporary_(std::min<int64_t>(target_.l3 * 3 / 8, 12 << 20)) {
  double bytes = 0;
  for (const Buffer& buffer : module.buffers) {
    // Of a table of integers, such as a data set, a step reads little.
    if (buffer.type.dtype == DType::f32) bytes += buffer.type.bytes();
  }
  // With several threads, the core that wrote a value is often not the one that reads it.
  between_groups_ = target_.threads > 1 ? from_l3 : std::min(from_l3, cycles_a_byte(bytes));
  between_steps_ = std::max(between_groups_, cycles_a_byte(bytes / target_.threads));
}

bool CostModel::is_internal(const Group& group, BufferId buffer) const {
  return buffer < uses_.size() && group.touches_of(buffer) == uses_[buffer].touches &&
         !module_.buffers[buffer].is_external();
}

Schedule CostModel::best_schedule(const Group& group) {
  const auto [place, added] = known_.try_emplace(load_of(group));
  if (added) place->second = search(place->first);
  return place->second;
}

/// The internal buffers that span both axes of a mask, of which the trips keep one whole. Also
/// notes the other axis, whose tiles then have blocks to skip.
std::set<BufferId> CostModel::masked_buffers(const Group& group, Load& load) const {
  std::set<BufferId> buffers;
  for (const Member& member : group.members()) {
    const Footprint& nest = group.footprint(member);
    const AxisSet masked = group.to_group(member, nest.masked);
    if (std::popcount(masked) == std::popcount(nest.masked)) continue;
    load.masked |= masked;
    for (const Touch& touch : nest.touches) {
      if ((touch.axes & nest.masked) == nest.masked && is_internal(group, touch.buffer)) {
        buffers.insert(touch.buffer);
      }
    }
  }
  return buffers;
}

CostModel::Load CostModel::load_of(const Group& group) const {
  Load load{.members = static_cast<int>(group.members().size())};
  for (int axis = 0; axis < max_group_axes; ++axis) {
    load.sizes[axis] = group.shared() & axis_bit(axis) ? group.extent(axis).size : 1;
  }
  const std::set<BufferId> masked = masked_buffers(group, load);
  std::set<std::pair<BufferId, AxisSet>> seen;
  for (const Member& member : group.members()) {
    const Footprint& nest = group.footprint(member);
    const bool skippable = std::ranges::any_of(
        nest.touches, [&](const Touch& touch) { return masked.contains(touch.buffer); });
    const auto along = [&](AxisSet axes, AxisSet home = 0) -> Traffic& {
      for (Traffic& traffic : load.traffic) {
        if (traffic.axes == axes && traffic.home == home && traffic.skippable == skippable)
          return traffic;
      }
      return load.traffic.emplace_back(Traffic{axes, home, skippable});
    };
    (skippable ? load.skippable_arithmetic : load.arithmetic) += nest.cycles;
    load.trip_overhead += nest.contracts ? product_start : nest_start;
    const AxisSet reduced = group.to_group(member, nest.reduced);
    load.reduced |= reduced;
    if (reduced) along(group.shared() & ~reduced).accumulated += nest.accumulator_bytes;
    std::map<AxisSet, double> own;
    for (const Touch& touch : nest.touches) {
      // An epilogue is taken once, however its reduction is cut.
      const AxisSet axes = group.to_group(member, touch.axes) |
                           (touch.axes & nest.reduced || touch.is_factor ? 0 : reduced);
      Traffic& traffic = along(axes, group.to_group(member, home_axis(touch)));
      traffic.touched += touch.bytes;
      traffic.widest = std::max(traffic.widest, own[traffic.axes] += touch.bytes);
      if (touch.is_factor) traffic.packed += touch.bytes;
      if (!is_internal(group, touch.buffer)) count_rows(group, member, touch, load);
      if (!seen.emplace(touch.buffer, traffic.axes).second) continue;
      if (is_internal(group, touch.buffer)) {
        traffic.internal += touch.bytes;
        traffic.largest_internal = std::max(traffic.largest_internal, touch.bytes);
      } else {
        add_external(load, traffic, touch);
      }
    }
  }
  return load;
}

void CostModel::count_rows(const Group& group, const Member& member, const Touch& touch,
                           Load& load) {
  if (touch.plain_axes.size() < 2 || touch.plain_axes.back() == none) return;
  const AxisSet along = group.to_group(member, axis_bit(touch.plain_axes.back()));
  if (!along) return;
  const int axis = std::countr_zero(along);
  const double rows = touch.points / load.sizes[axis];
  load.rows[axis] += rows;
  if (touch.writes) load.written_rows[axis] += rows;
}

AxisSet CostModel::home_axis(const Touch& touch) const {
  if (touch.plain_axes.empty()) return 0;
  const int axis = touch.plain_axes[touch.buffer < uses_.size() ? uses_[touch.buffer].home : 0];
  return axis == none ? 0 : axis_bit(axis);
}

void CostModel::add_external(Load& load, Traffic& traffic, const Touch& touch) const {
  const bool is_temporary = !module_.buffers[touch.buffer].is_external();
  const bool is_recent = is_temporary && touch.bytes <= target_.l3 / 2.0;
  traffic.external += touch.bytes;
  traffic.external_cycles += touch.bytes * (is_recent ? between_groups_ : between_steps_);
  if (touch.writes && is_temporary) load.surcharge += touch.bytes * surcharge_a_byte(touch.bytes);
}

/// Starts from one whole tile, and keeps taking the cheapest way to make it smaller.
Schedule CostModel::search(const Load& load) const {
  // Axes that index the same buffers are one axis in memory, and only split from the outside in.
  const auto alike = [&](int a, int b) {
    return load.sizes[a] > 1 && load.sizes[b] > 1 &&
           std::ranges::all_of(load.traffic, [&](const Traffic& traffic) {
             return !(traffic.axes & axis_bit(a)) == !(traffic.axes & axis_bit(b));
           });
  };
  Schedule current = with_best_threading(load, {.tiles = load.sizes}), best = current;
  for (bool shrunk = true; shrunk;) {
    shrunk = false;
    const Schedule previous = current;
    for (int axis = 0; axis < max_group_axes; ++axis) {
      bool outermost = true, innermost = true;
      for (int other = 0; other < max_group_axes; ++other) {
        if (other < axis && previous.tiles[other] > 1 && alike(axis, other)) outermost = false;
        if (other > axis && alike(axis, other)) innermost = false;
      }
      const int64_t size = load.sizes[axis], tile = previous.tiles[axis];
      const int64_t grain = innermost && size >= 2 * target_.lanes ? target_.lanes : 1;
      if (!outermost || tile <= grain) continue;
      for (const int64_t factor : {int64_t{2}, int64_t{target_.threads}}) {
        if (factor == 1) continue;
        const int64_t even = trips_of(size, trips_of(size, tile) * factor);
        Schedule next = previous;
        next.tiles[axis] = std::min(trips_of(even, grain), trips_of(tile, grain) - 1) * grain;
        next.tiled |= axis_bit(axis);
        next = with_best_threading(load, next);
        if (!shrunk || next.cycles < current.cycles) current = next;
        shrunk = true;
        if (target_.threads == 2) break;
      }
    }
    if (current.cycles < best.cycles) best = current;
  }
  best.uneven = best.shared & load.masked;
  return best;
}

Schedule CostModel::with_best_threading(const Load& load, Schedule schedule) const {
  Schedule best;
  const auto consider = [&](Threading threading, AxisSet shared) {
    schedule.threading = threading;
    schedule.shared = shared;
    schedule.cycles = cycles(load, schedule);
    if (threading == Threading::off || schedule.cycles < best.cycles) best = schedule;
  };
  consider(Threading::off, 0);
  if (target_.threads == 1 || !schedule.tiled) return best;
  const AxisSet unreduced = schedule.tiled & ~load.reduced;
  if (unreduced) consider(Threading::trips, unreduced);
  if (unreduced != schedule.tiled) consider(Threading::trips, schedule.tiled);
  if (std::ranges::any_of(
          load.traffic, [&](const Traffic& t) { return t.largest_internal > large_temporary_; })) {
    consider(Threading::inside, 0);
  }
  return best;
}

double CostModel::cycles(const Load& load, const Schedule& schedule) const {
  const auto trips = [&](AxisSet axes) {
    double product = 1;
    for (axes &= schedule.tiled; axes; axes &= axes - 1) {
      const int axis = std::countr_zero(axes);
      product *= trips_of(load.sizes[axis], schedule.tiles[axis]);
    }
    return product;
  };
  const auto tile_share = [&](AxisSet axes) {
    double share = 1;
    for (axes &= schedule.tiled; axes; axes &= axes - 1) {
      const int axis = std::countr_zero(axes);
      share *= static_cast<double>(schedule.tiles[axis]) / load.sizes[axis];
    }
    return share;
  };
  const bool inside = schedule.threading == Threading::inside;
  const double threads = schedule.threading == Threading::off ? 1 : target_.threads;
  const double turns = std::ceil(trips(schedule.shared) / threads);
  // The slowest thread's part of something that varies along these axes.
  const auto share = [&](AxisSet axes) {
    return inside ? 1 / threads : std::min(1.0, turns * tile_share(axes & schedule.shared));
  };
  const double whole_share = share(~AxisSet{0});
  const double live = schedule.tiled & load.masked ? (1 + tile_share(load.masked)) / 2 : 1;

  // What a trip touches twice is as near as its widest nest allows. What it shares with the next
  // trip has to outlast all of them.
  double nest_bytes = 0, trip_bytes = 0;
  for (const Traffic& traffic : load.traffic) {
    const double part = tile_share(traffic.axes) * (traffic.skippable ? live : 1);
    nest_bytes += traffic.widest * part;
    trip_bytes +=
        (traffic.external + traffic.accumulated + std::min(traffic.internal, traffic.widest)) *
        part;
  }
  const double least = inside ? from_l3 : 0;
  const double within_trip = std::max(least, cycles_a_byte(std::min(nest_bytes, trip_bytes)));
  const double between_trips = std::max(least, cycles_a_byte(trip_bytes));

  double total = load.surcharge +
                 (load.arithmetic + load.skippable_arithmetic * live) * whole_share +
                 load.trip_overhead * turns * trips(~schedule.shared);
  for (int axis = 0; axis < max_group_axes; ++axis) {
    total += load.rows[axis] * (trips(axis_bit(axis)) - 1) * whole_share * row_start;
    if (schedule.shared & axis_bit(axis))
      total += load.written_rows[axis] * contested_row * whole_share;
  }
  if (threads > 1)
    total += target_.barrier_cycles * (inside ? trips(~AxisSet{0}) * load.members : 1);
  for (const Traffic& traffic : load.traffic) {
    const double repeats = trips(~traffic.axes) * whole_share * (traffic.skippable ? live : 1);
    const double first = share(traffic.axes);
    // Threads take runs of trips, so only the outermost shared axis divides them cleanly.
    if (!inside && !(traffic.home & schedule.shared & -schedule.shared)) {
      total += traffic.external * first * from_another_core * (1 - 1.0 / target_.threads);
    }
    total += traffic.external_cycles * first +
             traffic.external * std::max(0.0, repeats - first) * between_trips +
             (traffic.touched - traffic.external) * repeats * within_trip +
             traffic.packed * repeats * to_pack;
    const double copies = inside ? 1 : threads;
    if (traffic.largest_internal * tile_share(traffic.axes) * copies > large_temporary_) {
      total += traffic.internal * surcharge_a_byte(traffic.largest_internal);
    }
    if (schedule.tiled & ~traffic.axes) {  // fill the accumulators, and combine them afterwards
      const double partials = schedule.shared & ~traffic.axes ? threads : 1;
      const double bytes = traffic.accumulated * partials;
      total += bytes * (2 * between_groups_ + (partials > 1 ? from_another_core / 2 : 0)) +
               bytes * surcharge_a_byte(bytes) + 2 * traffic.accumulated * repeats * between_trips;
    }
  }
  return total * (1 + size_handicap * (load.members - 1));
}

/// A large temporary costs memory as well as time, and the larger it is the more that matters.
double CostModel::surcharge_a_byte(double bytes) const {
  return bytes > large_temporary_ ? bytes / large_temporary_ / 2 : 0;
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
