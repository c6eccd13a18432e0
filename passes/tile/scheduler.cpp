#include "passes/tile/scheduler.h"

#include <algorithm>
#include <set>
#include <utility>

namespace fg::passes {
namespace {

using ir::axis_bit;
using ir::AxisSet;
using ir::ceil_divide;

/// Axes that index the same buffers are one axis in memory.
bool are_alike(const Load& load, int a, int b) {
  return load.sizes[a] > 1 && load.sizes[b] > 1 &&
         std::ranges::all_of(load.traffic, [&](const Traffic& traffic) {
           return !(traffic.axes & axis_bit(a)) == !(traffic.axes & axis_bit(b));
         });
}

}  // namespace

const Schedule& Scheduler::best(Load load) {
  const auto [place, added] = known_.try_emplace(std::move(load));
  if (added) place->second = search(place->first);
  return place->second;
}

/// Starts from one whole tile, and keeps taking the cheapest way to make it smaller.
Schedule Scheduler::search(const Load& load) const {
  Schedule best = with_best_threading(load, {.tiles = load.sizes});
  for (std::vector<Schedule> next = finer_than(load, best); !next.empty();) {
    const Schedule cheapest = std::ranges::min(next, {}, &Schedule::cycles);
    if (cheapest.cycles < best.cycles) best = cheapest;
    next = finer_than(load, cheapest);
  }
  best.uneven = best.shared & load.masked;
  return best;
}

/// Each axis cut into twice as many tiles, or into as many times more as there are threads. Axes
/// that are alike are cut from the outside in, and the innermost into whole vectors.
std::vector<Schedule> Scheduler::finer_than(const Load& load, const Schedule& schedule) const {
  std::vector<Schedule> finer;
  for (int axis = 0; axis < max_group_axes; ++axis) {
    const int64_t size = load.sizes[axis], tile = schedule.tiles[axis];
    if (tile == 1) continue;
    bool outermost = true, innermost = true;
    for (int other = 0; other < max_group_axes; ++other) {
      if (other < axis && schedule.tiles[other] > 1 && are_alike(load, axis, other))
        outermost = false;
      if (other > axis && are_alike(load, axis, other)) innermost = false;
    }
    const int64_t grain = innermost && size >= 2 * target_.lanes ? target_.lanes : 1;
    if (!outermost || tile <= grain) continue;
    for (const int factor : std::set{2, std::max(2, target_.threads)}) {
      const int64_t even = ceil_divide(size, ceil_divide(size, tile) * factor);
      Schedule next = schedule;
      next.tiles[axis] = std::min(ceil_divide(even, grain), ceil_divide(tile, grain) - 1) * grain;
      next.tiled |= axis_bit(axis);
      finer.push_back(with_best_threading(load, next));
    }
  }
  return finer;
}

Schedule Scheduler::with_best_threading(const Load& load, Schedule schedule) const {
  using enum Schedule::Threading;
  Schedule best;
  const auto consider = [&](Schedule::Threading threading, AxisSet shared) {
    schedule.threading = threading;
    schedule.shared = shared;
    schedule.cycles = model_.cycles(load, schedule);
    if (threading == off || schedule.cycles < best.cycles) best = schedule;
  };
  consider(off, 0);
  if (target_.threads == 1 || !schedule.tiled) return best;
  const AxisSet unreduced = schedule.tiled & ~load.reduced;
  if (unreduced) consider(trips, unreduced);
  if (unreduced != schedule.tiled) consider(trips, schedule.tiled);
  const auto is_large = [&](const Traffic& traffic) {
    return traffic.largest_internal > large_temporary(target_);
  };
  // Blocks are skipped only among the nests of one thread's trip.
  if (!load.masked && std::ranges::any_of(load.traffic, is_large)) consider(inside, 0);
  return best;
}

}  // namespace fg::passes
