#pragma once

#include <array>
#include <vector>

#include "passes/tile/group.h"
#include "passes/tile/survey.h"

namespace fg::passes {

/// The bytes that vary along one set of a group's axes.
struct Traffic {
  ir::AxisSet axes = 0;
  ir::AxisSet home = 0;    // the one of them, if any, by which threads own these bytes
  bool skippable = false;  // touched by nests that skip the blocks which a mask rules out

  double touched = 0;   // counting each load and write
  double packed = 0;    // of those, as factors of contractions
  double widest = 0;    // of those, the most that one nest touches
  double external = 0;  // distinct, and coming from or going to other groups
  double stale = 0;     // of those, too old or too large to be found in a near cache
  double internal = 0;  // distinct, and the group's own
  double largest_internal = 0;
  double accumulated = 0;  // the results of reductions over the other axes

  auto operator<=>(const Traffic&) const = default;
};

/// A group as the cost model sees it. Equal layers have equal loads.
struct Load {
  std::array<int64_t, max_group_axes> sizes{};  // 1 for axes that are not shared
  ir::AxisSet reduced = 0;
  ir::AxisSet masked = 0;  // tiles of these axes have blocks to skip along another
  int nests = 0, products = 0;
  double arithmetic = 0, skippable_arithmetic = 0;  // cycles
  std::vector<Traffic> traffic;
  std::vector<double> large_results;  // the bytes of each large temporary that it leaves behind
  // For each axis, the rows of external buffers that run along it, and those that are written.
  std::array<double, max_group_axes> rows{}, written_rows{};

  auto operator<=>(const Load&) const = default;
};

Load load_of(const Group& group, std::span<const BufferUse> uses, const ir::Target& target);

/// Whether only the group's members touch the buffer, so that one tile of it is enough.
bool is_internal(const Group& group, std::span<const BufferUse> uses, ir::BufferId buffer);

/// Past this many bytes, a temporary costs memory as well as time.
double large_temporary(const ir::Target& target);

}  // namespace fg::passes
