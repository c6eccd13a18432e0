#include "passes/tile/footprint.h"

#include <algorithm>

#include "passes/ranges/intervals.h"

namespace fg::passes {

using namespace ir;

int Touch::dim_of(int axis) const {
  const auto dim = std::ranges::find(plain_axes, axis);
  return dim == plain_axes.end() ? none : static_cast<int>(dim - plain_axes.begin());
}

Effort effort_of(const Nest& nest) {
  const std::vector<AxisSet> variation = nest.variation();
  const AxisSet reduced = nest.reduced_axes();
  Effort effort;
  for (ValueId value = 0; value < nest.size(); ++value) {
    const Instruction& instruction = nest[value];
    if (variation[value] == 0 && !instruction.is_reduce()) continue;
    if (nest.is_factor(value)) continue;
    const double cost = instruction.buffer == none ? info(instruction.op).cost : 1;
    (instruction.is_reduce() || (variation[value] & reduced) ? effort.inner : effort.epilogue) +=
        cost;
  }
  return effort;
}

Footprint footprint_of(const Nest& nest, const Module& module, const Target& target) {
  constexpr double instructions_a_cycle = 2;
  const Effort effort = effort_of(nest);
  const double results = nest.points(nest.kept_axes());
  const bool contracts = nest.contraction() != none;
  Footprint footprint{
      .axes = nest.axes,
      .reduced = nest.reduced_axes(),
      .masked = compared_axes(nest),
      .cycles =
          (effort.inner / (contracts && target.bfloat16 ? 2 : 1) * nest.points(nest.all_axes()) +
           effort.epilogue * results) /
          (instructions_a_cycle * target.lanes),
      .contracts = contracts,
      .checks = nest.has_check(),
      .is_collective = nest.is_collective(),
  };
  const std::vector<AxisSet> variation = nest.variation();
  for (ValueId value = 0; value < nest.size(); ++value) {
    const Instruction& instruction = nest[value];
    if (instruction.is_reduce())
      footprint.accumulator_bytes += results * size_of(instruction.dtype);
    if (instruction.buffer == none) continue;
    const Type& type = module.buffers[instruction.buffer].type;
    Touch touch{instruction.buffer, instruction.writes(), instruction.writes() && nest.scatters(),
                nest.is_factor(value), variation[value]};
    touch.points = nest.points(touch.axes);
    touch.bytes = std::min<double>(touch.points, type.elements()) * size_of(type.dtype);
    for (const Affine& position : instruction.index) {
      touch.plain_axes.push_back(position.plain_axis().value_or(none));
    }
    footprint.touches.push_back(std::move(touch));
  }
  return footprint;
}

}  // namespace fg::passes
