#include "passes/tile/load.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

namespace fg::passes {
namespace {

using namespace ir;

class LoadCounter {
 public:
  LoadCounter(const Group& group, std::span<const BufferUse> uses, const Target& target)
      : group_(group), uses_(uses), target_(target) {}

  Load count() {
    for (int axis = 0; axis < max_group_axes; ++axis) {
      load_.sizes[axis] = group_.shared() & axis_bit(axis) ? group_.extent(axis).size : 1;
    }
    for (const Member& member : group_.members()) find_masked_buffers(member);
    for (const Member& member : group_.members()) count_member(member);
    return std::move(load_);
  }

 private:
  /// Buffers made after the survey have no entry.
  BufferUse use_of(BufferId buffer) const {
    return buffer < uses_.size() ? uses_[buffer] : BufferUse{};
  }

  /// The internal buffers that span both axes of a mask, of which each trip keeps one whole.
  void find_masked_buffers(const Member& member) {
    const Footprint& nest = group_.footprint(member);
    const AxisSet masked = group_.to_group(member, nest.masked);
    if (std::popcount(masked) == std::popcount(nest.masked)) return;
    load_.masked |= masked;
    for (const Touch& touch : nest.touches) {
      if ((touch.axes & nest.masked) == nest.masked && is_internal(group_, uses_, touch.buffer)) {
        masked_buffers_.insert(touch.buffer);
      }
    }
  }

  Traffic& traffic_along(AxisSet axes, AxisSet home, bool skippable) {
    for (Traffic& traffic : load_.traffic) {
      if (traffic.axes == axes && traffic.home == home && traffic.skippable == skippable)
        return traffic;
    }
    return load_.traffic.emplace_back(Traffic{axes, home, skippable});
  }

  /// The group's axis that indexes one dimension of a touch, as a set.
  AxisSet axis_at(const Member& member, const Touch& touch, size_t dim) const {
    if (dim >= touch.plain_axes.size() || touch.plain_axes[dim] == none) return 0;
    return group_.to_group(member, axis_bit(touch.plain_axes[dim]));
  }

  void count_member(const Member& member) {
    const Footprint& nest = group_.footprint(member);
    const bool skippable = std::ranges::any_of(
        nest.touches, [&](const Touch& touch) { return masked_buffers_.contains(touch.buffer); });
    ++load_.nests;
    if (nest.contracts) ++load_.products;
    (skippable ? load_.skippable_arithmetic : load_.arithmetic) += nest.cycles;
    const AxisSet reduced = group_.to_group(member, nest.reduced);
    load_.reduced |= reduced;
    if (reduced)
      traffic_along(group_.shared() & ~reduced, 0, skippable).accumulated += nest.accumulator_bytes;

    std::map<AxisSet, double> own;
    for (const Touch& touch : nest.touches) {
      // An epilogue is taken once, however its reduction is cut.
      const AxisSet axes =
          group_.to_group(member, touch.axes) | (touch.axes & nest.reduced ? 0 : reduced);
      Traffic& traffic =
          traffic_along(axes, axis_at(member, touch, use_of(touch.buffer).home), skippable);
      traffic.touched += touch.bytes;
      traffic.widest = std::max(traffic.widest, own[axes] += touch.bytes);
      if (touch.is_factor) traffic.packed += touch.bytes;
      if (!is_internal(group_, uses_, touch.buffer)) {
        count_external(member, touch, traffic);
      } else if (group_.is_first(member, touch)) {
        traffic.internal += touch.bytes;
        traffic.largest_internal = std::max(traffic.largest_internal, touch.bytes);
      }
    }
  }

  void count_external(const Member& member, const Touch& touch, Traffic& traffic) {
    const size_t rank = touch.plain_axes.size();
    if (const AxisSet along_rows = rank > 1 ? axis_at(member, touch, rank - 1) : 0) {
      const int axis = std::countr_zero(along_rows);
      load_.rows[axis] += touch.points / load_.sizes[axis];
      if (touch.writes) load_.written_rows[axis] += touch.points / load_.sizes[axis];
    }
    if (!group_.is_first(member, touch)) return;
    const bool outlives_step = use_of(touch.buffer).outlives_step;
    traffic.external += touch.bytes;
    if (outlives_step || touch.bytes > target_.l3 / 2.0) traffic.stale += touch.bytes;
    if (touch.writes && !outlives_step && touch.bytes > large_temporary(target_)) {
      load_.large_results.push_back(touch.bytes);
    }
  }

  const Group& group_;
  std::span<const BufferUse> uses_;
  const Target& target_;
  std::set<BufferId> masked_buffers_;
  Load load_;
};

}  // namespace

Load load_of(const Group& group, std::span<const BufferUse> uses, const Target& target) {
  return LoadCounter(group, uses, target).count();
}

bool is_internal(const Group& group, std::span<const BufferUse> uses, BufferId buffer) {
  return buffer < uses.size() && !uses[buffer].outlives_step &&
         group.touches_of(buffer) == uses[buffer].touches;
}

double large_temporary(const Target& target) {
  return std::min<int64_t>(target.l3 * 3 / 8, 12 << 20);
}

}  // namespace fg::passes
