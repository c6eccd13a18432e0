#include "passes/gpu/tasks.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <map>
#include <optional>
#include <ranges>
#include <set>

#include "passes/gpu/levels.h"

namespace fg::passes {
namespace {

using namespace ir;

constexpr int max_task_span = 48;  // nests; keeps planning linear in the size of the step

/// A group's first few kept axes, taken one position at a time but for the last.
struct Slicing {
  AxisSet axes = 0;
  int64_t last_tile = 1;

  int64_t tile(int axis) const { return axis == std::bit_width(axes) - 1 ? last_tile : 1; }
};

/// The cheapest way found to run the nests up to some point, by its last group.
struct TaskCut {
  double cycles = std::numeric_limits<double>::infinity();
  int first = 0;
  std::optional<Slicing> slicing;  // nothing for a nest alone
  BlockCost block;
};

/// What a launch of its own costs each nest. The step's longest chain pays in full, and the other
/// nests can share its launches.
std::vector<double> launch_costs(std::span<const Footprint> footprints) {
  constexpr double shared_launch = 0.25;
  std::vector<std::vector<Touch>> touches;
  for (const Footprint& nest : footprints) touches.push_back(nest.touches);
  const std::vector<int> earliest = find_levels(touches, [](size_t) { return false; });
  const std::vector<int> latest = find_levels(touches, [](size_t) { return true; });
  std::vector<double> costs;
  std::set<int> paid;  // levels
  for (size_t nest = 0; nest < footprints.size(); ++nest) {
    const bool shares = latest[nest] > earliest[nest] + 1 ||
                        (latest[nest] == earliest[nest] && !paid.insert(earliest[nest]).second);
    costs.push_back(launch_cycles * (shares ? shared_launch : 1));
  }
  return costs;
}

class TaskChooser {
 public:
  TaskChooser(const Block& statements, std::span<const Footprint> footprints, const Target& target)
      : footprints_(footprints),
        target_(target),
        launches_(launch_costs(footprints)),
        cuts_(statements.size() + 1) {
    for (const Statement& statement : statements) {
      const auto* nest = std::get_if<Nest>(&statement);
      costs_.push_back(nest ? std::optional(NestCost(*nest)) : std::nullopt);
      alone_.push_back(nest ? costs_.back()->alone(target) : NestCost::Alone());
    }
  }

  std::vector<Task> choose(bool fuse) {
    const auto count = static_cast<int>(footprints_.size());
    cuts_[0].cycles = 0;
    for (int first = 0; first < count; ++first) {
      offer(first + 1, {cycles_alone(first), first});
      if (!fuse || !costs_[first]) continue;
      AxisSet axes = 0;
      try_groups(first, axes);
      for (AxisSet rest = Group(footprints_, first, false).shared() & ~footprints_[first].reduced;
           rest; rest &= rest - 1) {
        try_groups(first, axes |= axis_bit(std::countr_zero(rest)));
      }
    }
    std::vector<int> ends;
    for (int end = count; end > 0; end = cuts_[end].first) ends.push_back(end);
    std::vector<Task> tasks;
    for (const int end : std::views::reverse(ends)) add_tasks(end, tasks);
    return tasks;
  }

 private:
  double cycles_alone(int nest) const { return launches_[nest] + alone_[nest].cycles; }

  void offer(int end, TaskCut cut) {
    cut.cycles += cuts_[cut.first].cycles;
    if (cut.cycles < cuts_[end].cycles) cuts_[end] = cut;
  }

  /// One way to slice a growing group, with the cost of its members so far.
  struct Candidate {
    Slicing slicing;
    double blocks = 1;
    BlockCost block;
  };

  static std::vector<Candidate> candidates_for(const Group& group, AxisSet axes) {
    if (!axes) return {{}};
    const int last = std::bit_width(axes) - 1;
    double outer = 1;
    for (int axis = 0; axis < last; ++axis)
      outer *= axes & axis_bit(axis) ? group.extent(axis).size : 1;
    std::vector<Candidate> candidates;
    const int64_t size = group.extent(last).size;
    for (int64_t tile = 1; tile < size; tile *= 2)
      candidates.push_back({{axes, tile}, outer * ceil_divide(size, tile)});
    return candidates;
  }

  void try_groups(int first, AxisSet axes) {
    Group group(footprints_, first, false);
    group.insist_on(axes);
    std::vector<Candidate> candidates = candidates_for(group, axes);
    std::map<BufferId, double> made;  // the bytes that members write
    std::vector<bool> priced(max_task_span);
    while (group.end() < std::min<int>(footprints_.size(), first + max_task_span) &&
           costs_[group.end()]) {
      if (!group.extend()) continue;
      for (const Member& member : group.members()) {
        if (priced[member.nest - first]) continue;
        priced[member.nest - first] = true;
        for (Candidate& candidate : candidates) candidate.block += cost_of(member, candidate, made);
        for (const Touch& touch : group.footprint(member).touches) {
          if (touch.writes) made[touch.buffer] = touch.bytes;
        }
      }
      double others = 0;
      for (const Member& member : group.members())
        others = std::max(others, launches_[member.nest]);
      for (const int nest : group.before()) others += cycles_alone(nest);
      for (const int nest : group.after()) others += cycles_alone(nest);
      for (const auto& [slicing, blocks, block] : candidates)
        offer(group.end(), {others + block.cycles(blocks, target_), first, slicing, block});
    }
  }

  BlockCost cost_of(const Member& member, const Candidate& candidate,
                    const std::map<BufferId, double>& made) const {
    TileShape tile = costs_[member.nest]->whole();
    for (int axis = 0; axis < max_group_axes; ++axis) {
      if (candidate.slicing.axes & axis_bit(axis))
        tile[member.axes[axis]] = candidate.slicing.tile(axis);
    }
    return costs_[member.nest]->of(tile, [&](BufferId buffer) {
      const auto found = made.find(buffer);
      return found != made.end() && 2 * found->second / candidate.blocks <= target_.l1;
    });
  }

  Task lone_task(int nest) const {
    if (!costs_[nest]) return {{nest}, {}, std::numeric_limits<double>::infinity()};
    const TileShape &tile = alone_[nest].tile, whole = costs_[nest]->whole();
    const BlockCost block = costs_[nest]->of(tile);
    Task task{{nest}, {}, block.busy + block.waiting};
    for (int axis = 0; axis < std::ssize(tile); ++axis) {
      if (tile[axis] < whole[axis]) task.axes.push_back({{{whole[axis]}, tile[axis]}, {axis}});
    }
    return task;
  }

  void add_tasks(int end, std::vector<Task>& tasks) const {
    const TaskCut& cut = cuts_[end];
    if (!cut.slicing) return tasks.push_back(lone_task(cut.first));
    Group group(footprints_, cut.first, false);
    group.insist_on(cut.slicing->axes);
    while (group.end() < end) group.extend();
    Task task{.block_cycles = cut.block.busy + cut.block.waiting};
    for (const Member& member : group.members()) task.nests.push_back(member.nest);
    for (int axis = 0; axis < max_group_axes; ++axis) {
      if (!(cut.slicing->axes & axis_bit(axis))) continue;
      Task::TiledAxis& tiled = task.axes.emplace_back();
      tiled.loop = {group.extent(axis), cut.slicing->tile(axis)};
      for (const Member& member : group.members()) tiled.own.push_back(member.axes[axis]);
    }
    for (const int nest : group.before()) tasks.push_back(lone_task(nest));
    tasks.push_back(std::move(task));
    for (const int nest : group.after()) tasks.push_back(lone_task(nest));
  }

  std::span<const Footprint> footprints_;
  const Target& target_;
  std::vector<double> launches_;
  std::vector<std::optional<NestCost>> costs_;  // nothing for a loop
  std::vector<NestCost::Alone> alone_;
  std::vector<TaskCut> cuts_;
};

}  // namespace

std::vector<Task> choose_tasks(const Block& statements, std::span<const Footprint> footprints,
                               const Target& target, bool fuse) {
  return TaskChooser(statements, footprints, target).choose(fuse);
}

}  // namespace fg::passes
