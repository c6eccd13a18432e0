// The cost model: arithmetic over the peak rate, bytes over the bandwidth of the cache that holds
// them, and barriers. All in cycles on the slowest thread.
#pragma once

#include <array>
#include <map>
#include <set>
#include <vector>

#include "passes/tile/group.h"
#include "passes/tile/survey.h"

namespace fg::passes {

/// How a group runs.
struct Schedule {
  enum class Threading : uint8_t {
    off,     // all on thread 0
    trips,   // threads take trips of the `shared` axes, each with scratch of its own
    inside,  // trips are taken in order, and the threads share out each one's nests
  };
  std::array<int64_t, max_group_axes> tiles{};
  ir::AxisSet tiled = 0;
  ir::AxisSet shared = 0;
  Threading threading = Threading::off;
  bool uneven = false;  // masks make some trips cheaper than others
  double cycles = 0;
};

class CostModel {
 public:
  CostModel(const ir::Module& module, std::span<const BufferUse> uses, ir::Target target);

  Schedule best_schedule(const Group& group);

  /// Whether only the group's members touch the buffer, so that one tile of it is enough.
  bool is_internal(const Group& group, ir::BufferId buffer) const;

 private:
  /// The bytes that vary along one set of the group's axes.
  struct Traffic {
    ir::AxisSet axes = 0;
    ir::AxisSet home = 0;    // the one of them, if any, by which threads own these bytes
    bool skippable = false;  // touched by nests that skip the blocks which a mask rules out
    double touched = 0;      // counting each load and write
    double packed = 0;       // of those, as factors of contractions
    double external = 0;     // distinct, and coming from or going to other groups
    double external_cycles = 0;
    double internal = 0;
    double largest_internal = 0;
    double widest = 0;  // the most that one nest touches
    double accumulated = 0;
    auto operator<=>(const Traffic&) const = default;
  };

  /// A group as the model sees it. Equal layers have equal loads, and are scheduled once.
  struct Load {
    std::array<int64_t, max_group_axes> sizes{};  // 1 for axes that are not shared
    std::vector<Traffic> traffic;
    // For each axis, the rows of external buffers that run along it, and those that are written.
    std::array<double, max_group_axes> rows{}, written_rows{};
    ir::AxisSet reduced = 0, masked = 0;
    double arithmetic = 0, skippable_arithmetic = 0, trip_overhead = 0, surcharge = 0;
    int members = 0;
    auto operator<=>(const Load&) const = default;
  };

  Load load_of(const Group& group) const;
  std::set<ir::BufferId> masked_buffers(const Group& group, Load& load) const;
  ir::AxisSet home_axis(const Touch& touch) const;
  static void count_rows(const Group& group, const Member& member, const Touch& touch, Load& load);
  void add_external(Load& load, Traffic& traffic, const Touch& touch) const;
  Schedule search(const Load& load) const;
  Schedule with_best_threading(const Load& load, Schedule schedule) const;
  double cycles(const Load& load, const Schedule& schedule) const;
  double surcharge_a_byte(double bytes) const;
  double cycles_a_byte(double working_set) const;

  const ir::Module& module_;
  std::span<const BufferUse> uses_;
  ir::Target target_;
  double large_temporary_;                 // bytes
  double between_groups_, between_steps_;  // cycles a byte
  std::map<Load, Schedule> known_;
};

}  // namespace fg::passes
