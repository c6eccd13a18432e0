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
constexpr double to_pack = 0.04;
constexpr double barrier = 1500, nest_start = 40, product_start = 200;

/// Past this size a temporary costs memory as well as time, which a surcharge stands for.
constexpr double large_temporary = 12 << 20;
constexpr double large_surcharge = 0.5;

int64_t trips_of(int64_t size, int64_t tile) { return (size + tile - 1) / tile; }

}  // namespace

CostModel::CostModel(const Module& module, const std::vector<int>& touches, Target target)
    : module_(module), touches_(touches), target_(std::move(target)) {
  double bytes = 0;
  for (const Buffer& buffer : module.buffers) bytes += std::min(buffer.type.bytes(), target_.l2);
  // With several threads, the core that wrote a value is often not the one that reads it.
  between_groups_ = target_.threads > 1 ? from_l3 : std::min(from_l3, cycles_a_byte(bytes));
}

bool CostModel::is_internal(const Group& group, BufferId buffer) const {
  return buffer < touches_.size() && group.touches_of(buffer) == touches_[buffer] &&
         !module_.buffers[buffer].is_external() && module_.buffers[buffer].strides.empty();
}

Schedule CostModel::best_schedule(const Group& group) {
  const auto [place, added] = known_.try_emplace(load_of(group));
  if (added) place->second = search(place->first);
  return place->second;
}

CostModel::Load CostModel::load_of(const Group& group) const {
  Load load{.members = static_cast<int>(group.members().size())};
  for (int axis = 0; axis < max_group_axes; ++axis) {
    load.sizes[axis] = group.shared() & axis_bit(axis) ? group.extent(axis).size : 1;
  }
  const auto along = [&](AxisSet axes) -> Traffic& {
    const auto found = std::ranges::find(load.traffic, axes, &Traffic::axes);
    return found != load.traffic.end() ? *found : load.traffic.emplace_back(Traffic{axes});
  };
  std::set<std::pair<BufferId, AxisSet>> seen;
  for (const Member& member : group.members()) {
    const Footprint& nest = group.footprint(member);
    const AxisSet reduced = group.to_group(member, nest.reduced);
    const AxisSet masked = group.to_group(member, nest.masked);
    load.arithmetic += nest.cycles;
    load.trip_overhead += nest.contracts ? product_start : nest_start;
    load.reduced |= reduced;
    // Tiles are skipped along a compared axis that stays inside the trip.
    if (std::popcount(masked) < std::popcount(nest.masked)) load.masked |= masked;
    if (reduced) along(group.shared() & ~reduced).accumulated += nest.accumulator_bytes;
    for (const Touch& touch : nest.touches) {
      Traffic& traffic = along(group.to_group(member, touch.axes));
      traffic.touched += touch.bytes;
      if (touch.is_factor) traffic.packed += touch.bytes;
      if (!seen.emplace(touch.buffer, traffic.axes).second) continue;
      if (is_internal(group, touch.buffer)) {
        traffic.internal += touch.bytes;
        traffic.largest_internal = std::max(traffic.largest_internal, touch.bytes);
        continue;
      }
      traffic.external += touch.bytes;
      traffic.external_cycles +=
          touch.bytes * (touch.bytes > target_.l3 / 2 ? from_memory : between_groups_);
      if (touch.writes && touch.bytes > large_temporary &&
          !module_.buffers[touch.buffer].is_external()) {
        load.surcharge += touch.bytes * large_surcharge;
      }
    }
  }
  return load;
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
  if (std::ranges::any_of(load.traffic,
                          [](const Traffic& t) { return t.largest_internal > large_temporary; })) {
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

  double working_set = 0;
  for (const Traffic& traffic : load.traffic) {
    working_set += (traffic.external + traffic.internal) * tile_share(traffic.axes);
  }
  const double near = std::max(inside ? from_l3 : 0, cycles_a_byte(working_set));

  double total = load.surcharge + load.arithmetic * whole_share * live +
                 load.trip_overhead * turns * trips(~schedule.shared);
  if (threads > 1) total += barrier * (inside ? trips(~AxisSet{0}) * load.members : 1);
  for (const Traffic& traffic : load.traffic) {
    const double repeats = trips(~traffic.axes) * whole_share * live;
    const double again = traffic.touched * repeats - traffic.external * share(traffic.axes);
    total += traffic.external_cycles * share(traffic.axes) + std::max(0.0, again) * near +
             traffic.packed * repeats * to_pack;
    const double copies = inside ? 1 : threads;
    if (traffic.largest_internal * tile_share(traffic.axes) * copies > large_temporary) {
      total += traffic.internal * large_surcharge;
    }
    if (schedule.tiled & ~traffic.axes) {  // fill the accumulators, and combine them afterwards
      const double partials = schedule.shared & ~traffic.axes ? threads : 1;
      const double bytes = traffic.accumulated * partials;
      total +=
          2 * bytes * between_groups_ + (bytes > large_temporary ? bytes * large_surcharge : 0);
    }
  }
  return total;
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
