#include "passes/tile/patterns.h"

#include <map>
#include <unordered_map>
#include <utility>

namespace fg::passes {

std::vector<int> number_patterns(std::span<const Footprint> nests, std::span<const BufferUse> uses,
                                 int reach) {
  std::map<std::vector<double>, int> known;
  std::unordered_map<ir::BufferId, std::pair<int, int>>
      last_touch;  // the nest, and which of its touches
  std::vector<int> numbers;
  numbers.reserve(nests.size());
  for (const Footprint& nest : nests) {
    const int position = static_cast<int>(numbers.size());
    std::vector<double> pattern;
    const auto note = [&](auto... facts) { (pattern.push_back(static_cast<double>(facts)), ...); };
    note(nest.axes.size(), nest.masked, nest.cycles, nest.accumulator_bytes, nest.contracts,
         nest.stands_alone());
    for (const ir::Axis& axis : nest.axes)
      note(axis.extent.size, axis.extent.loop, static_cast<int>(axis.kind));
    for (int i = 0; i < nest.touches.size(); ++i) {
      const Touch& touch = nest.touches[i];
      const BufferUse use = touch.buffer < uses.size() ? uses[touch.buffer] : BufferUse{};
      note(touch.writes, touch.scatters, touch.is_factor, touch.axes, touch.bytes, use.touches,
           use.outlives_step, use.home, touch.plain_axes.size());
      for (const int axis : touch.plain_axes) note(axis);
      // A buffer is known by its last touch, if that is near enough to be in the same run.
      const auto [last, is_new] = last_touch.try_emplace(touch.buffer);
      const auto [earlier, which] = std::exchange(last->second, {position, i});
      const bool is_near = !is_new && position - earlier < reach;
      note(is_near ? position - earlier : ir::none, is_near ? which : ir::none);
    }
    numbers.push_back(known.try_emplace(std::move(pattern), known.size()).first->second);
  }
  return numbers;
}

}  // namespace fg::passes
