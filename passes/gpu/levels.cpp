#include "passes/gpu/levels.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace fg::passes {
namespace {

class Levels {
 public:
  int lowest_for(const std::vector<Touch>& touches) {
    int level = 0;
    for (const Touch& touch : touches) {
      for (const auto& [way, above] : above_[touch.buffer]) {
        if (touch.conflicts_with({touch.buffer, way.first, way.second}))
          level = std::max(level, above);
      }
    }
    return level;
  }

  void place(const std::vector<Touch>& touches, int level) {
    for (const Touch& touch : touches) {
      int& above = above_[touch.buffer][{touch.writes, touch.scatters}];
      above = std::max(above, level + 1);
    }
  }

 private:
  /// For each buffer and each way to touch it, one above the highest level that does.
  std::unordered_map<ir::BufferId, std::map<std::pair<bool, bool>, int>> above_;
};

}  // namespace

std::vector<int> find_levels(const std::vector<std::vector<Touch>>& steps,
                             const std::function<bool(size_t)>& waits) {
  std::vector<int> levels;
  Levels forward, backward;
  int top = 0;
  for (const std::vector<Touch>& step : steps) {
    forward.place(step, levels.emplace_back(forward.lowest_for(step)));
    top = std::max(top, levels.back());
  }
  for (size_t step = steps.size(); step-- > 0;) {
    if (waits(step)) levels[step] = top - backward.lowest_for(steps[step]);
    backward.place(steps[step], top - levels[step]);
  }
  return levels;
}

}  // namespace fg::passes
