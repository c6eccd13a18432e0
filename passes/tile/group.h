#pragma once

#include <array>
#include <span>
#include <unordered_map>
#include <vector>

#include "passes/tile/footprint.h"

namespace fg::passes {

/// A group's axes are those of its first nest, up to this many.
constexpr int max_group_axes = 8;

/// A nest in a group, with its own axis for each of the group's.
struct Member {
  int nest = 0;
  std::array<int, max_group_axes> axes{};
};

/// A run of consecutive nests, sorted into those that can share one loop over tiles, those that
/// must come before that loop, and those that must come after it.
class Group {
 public:
  /// With `accumulate_products`, a contraction over the group's axes is a member that adds to its
  /// result on every trip. Otherwise it comes afterwards.
  Group(std::span<const Footprint> nests, int first, bool accumulate_products);

  /// From now on a nest joins only if it works tile by tile along all of these axes, which become
  /// the shared ones. With none, the whole group is one tile.
  void insist_on(ir::AxisSet axes) {
    shared_ = axes;
    insists_ = true;
  }

  /// Takes in the next nest, and returns whether it became a member.
  bool extend();

  /// The axes along which every member works tile by tile, or reduces.
  ir::AxisSet shared() const { return shared_; }
  ir::Extent extent(int axis) const { return nests_[first_].axes[axis].extent; }
  const std::vector<Member>& members() const { return members_; }
  const std::vector<int>& before() const { return before_; }
  const std::vector<int>& after() const { return after_; }
  /// One past the last nest taken in.
  int end() const { return end_; }
  bool turned_away_a_product() const { return turned_away_a_product_; }

  /// The group's axes that these axes of a member stand for.
  ir::AxisSet to_group(const Member& member, ir::AxisSet axes) const;
  const Footprint& footprint(const Member& member) const { return nests_[member.nest]; }
  /// How many of a buffer's loads and writes are the members'.
  int touches_of(ir::BufferId buffer) const;
  /// Whether a member's touch is the group's first of its buffer along those of the group's axes.
  bool is_first(const Member& member, const Touch& touch) const;

 private:
  struct Match {
    Member member;
    ir::AxisSet axes = 0;
    bool related = false;
  };
  struct MemberTouch {
    Member member;
    const Touch* touch;
  };

  Match match(int nest) const;
  bool conflicts_with_any(int nest, std::span<const int> others) const;
  void admit(const Member& member);
  void pull_in_producers();

  std::span<const Footprint> nests_;
  int first_, end_;
  bool accumulate_products_;
  bool insists_ = false;
  bool turned_away_a_product_ = false;
  ir::AxisSet shared_ = 0;
  std::vector<Member> members_;
  std::vector<int> before_, after_;
  std::unordered_map<ir::BufferId, std::vector<MemberTouch>> touches_;
};

}  // namespace fg::passes
