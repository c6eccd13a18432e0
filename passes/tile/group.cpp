#include "passes/tile/group.h"

#include <algorithm>
#include <bit>

namespace fg::passes {

using namespace ir;

Group::Group(std::span<const Footprint> nests, int first, bool accumulate_products)
    : nests_(nests), first_(first), end_(first + 1), accumulate_products_(accumulate_products) {
  Member seed{first};
  const std::vector<Axis>& axes = nests[first].axes;
  for (int axis = 0; axis < std::min<int>(max_group_axes, axes.size()); ++axis) {
    seed.axes[axis] = axis;
    if (axes[axis].kind != Axis::Kind::ordered && axes[axis].extent.size > 1) {
      shared_ |= axis_bit(axis);
    }
  }
  admit(seed);
}

bool Group::extend() {
  const int nest = end_++;
  const Footprint& footprint = nests_[nest];
  const Match found = match(nest);
  const bool blocked = conflicts_with_any(nest, after_);
  if (!blocked && !found.related) {
    before_.push_back(nest);
    return false;
  }
  const bool fits = insists_ ? found.axes == shared_ && !to_group(found.member, footprint.reduced)
                             : found.axes != 0;
  bool joins = !blocked && fits;
  if (joins && !insists_ && footprint.contracts && !accumulate_products_ &&
      (found.axes & ~to_group(found.member, footprint.reduced)) == 0) {
    turned_away_a_product_ = true;
    joins = false;
  }
  if (!joins) {
    after_.push_back(nest);
    return false;
  }
  shared_ = found.axes;
  admit(found.member);
  pull_in_producers();
  return true;
}

AxisSet Group::to_group(const Member& member, AxisSet axes) const {
  AxisSet result = 0;
  for (AxisSet rest = shared_; rest; rest &= rest - 1) {
    const int own = member.axes[std::countr_zero(rest)];
    if (own != none && (axes & axis_bit(own))) result |= rest & -rest;
  }
  return result;
}

int Group::touches_of(BufferId buffer) const {
  const auto found = touches_.find(buffer);
  return found == touches_.end() ? 0 : static_cast<int>(found->second.size());
}

bool Group::is_first(const Member& member, const Touch& touch) const {
  for (const auto& [earlier, other] : touches_.at(touch.buffer)) {
    if (other == &touch) break;
    if (to_group(earlier, other->axes) == to_group(member, touch.axes)) return false;
  }
  return true;
}

/// An axis survives if, wherever the nest and a member touch one buffer and either writes it, both
/// index the same dimension with it. Then each trip meets only its own tile.
Group::Match Group::match(int nest) const {
  const Footprint& footprint = nests_[nest];
  Match result{{nest}, shared_};
  result.member.axes.fill(none);
  AxisSet only_if_reduced = 0;
  for (const Touch& touch : footprint.touches) {
    const auto others = touches_.find(touch.buffer);
    if (others == touches_.end()) continue;
    for (const auto& [member, other] : others->second) {
      if (!touch.conflicts_with(*other)) continue;
      result.related = true;
      for (int axis = 0; axis < max_group_axes; ++axis) {
        if (!(result.axes & axis_bit(axis))) continue;
        const int dim = other->dim_of(member.axes[axis]);
        const int own = dim == none ? none : touch.plain_axes[dim];
        int& known = result.member.axes[axis];
        if (own != none && (known == none || known == own) &&
            footprint.axes[own].extent == extent(axis) &&
            footprint.axes[own].kind != Axis::Kind::ordered) {
          known = own;
        } else if (!other->writes && !(touch.axes & footprint.reduced)) {
          // An epilogue may overwrite what members read, as it runs after any loop that it sums.
          only_if_reduced |= axis_bit(axis);
        } else {
          result.axes &= ~axis_bit(axis);
        }
      }
    }
  }
  result.axes &= to_group(result.member, ~AxisSet{0});
  result.axes &= ~only_if_reduced | to_group(result.member, footprint.reduced);
  return result;
}

bool Group::conflicts_with_any(int nest, std::span<const int> others) const {
  for (const int other : others) {
    for (const Touch& theirs : nests_[other].touches) {
      for (const Touch& ours : nests_[nest].touches) {
        if (ours.conflicts_with(theirs)) return true;
      }
    }
  }
  return false;
}

void Group::admit(const Member& member) {
  members_.insert(std::ranges::upper_bound(members_, member.nest, {}, &Member::nest), member);
  for (const Touch& touch : nests_[member.nest].touches) {
    touches_[touch.buffer].push_back({member, &touch});
  }
}

/// A nest that seemed unrelated joins once a member reads it, if that costs the group no axis.
void Group::pull_in_producers() {
  for (int i = static_cast<int>(before_.size()) - 1; i >= 0; --i) {
    const Footprint& footprint = nests_[before_[i]];
    const Match found = match(before_[i]);
    if (found.related && found.axes == shared_ && !to_group(found.member, footprint.reduced) &&
        !conflicts_with_any(before_[i], std::span(before_).subspan(i + 1))) {
      admit(found.member);
      before_.erase(before_.begin() + i);
    }
  }
}

}  // namespace fg::passes
