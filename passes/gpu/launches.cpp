#include "passes/gpu/launches.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "passes/gpu/levels.h"

namespace fg::passes {
namespace {

using namespace ir;

/// A kernel has room for 4 KB of arguments, and each of its tasks takes time to compile.
constexpr size_t most_touches = 500, most_tasks = 32;
constexpr double large_result = 8 << 20;  // bytes

bool makes_large_temporary(const Module& module, const std::vector<Touch>& touches) {
  return std::ranges::any_of(touches, [&](const Touch& touch) {
    return touch.writes && touch.bytes >= large_result && touch.buffer < module.buffers.size() &&
           !module.buffers[touch.buffer].is_external();
  });
}

}  // namespace

std::vector<std::vector<const Task*>> sort_into_launches(const Module& module,
                                                         std::span<const Task> tasks,
                                                         std::span<const Footprint> footprints) {
  std::vector<std::vector<Touch>> touches(tasks.size());
  for (size_t task = 0; task < tasks.size(); ++task) {
    for (const int nest : tasks[task].nests)
      std::ranges::copy(footprints[nest].touches, std::back_inserter(touches[task]));
  }
  // Large temporaries are made no earlier than they are needed.
  const std::vector<int> levels = find_levels(
      touches, [&](size_t task) { return makes_large_temporary(module, touches[task]); });
  std::vector<size_t> order(tasks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t task) {
    return std::tuple(levels[task], -tasks[task].block_cycles, task);
  });

  std::vector<std::vector<const Task*>> launches;
  int level = none;
  size_t load = 0;
  for (const size_t task : order) {
    load += touches[task].size();
    if (std::exchange(level, levels[task]) != levels[task] || load > most_touches ||
        launches.back().size() == most_tasks) {
      launches.emplace_back();
      load = touches[task].size();
    }
    launches.back().push_back(&tasks[task]);
  }
  return launches;
}

}  // namespace fg::passes
