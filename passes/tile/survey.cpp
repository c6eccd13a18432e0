#include "passes/tile/survey.h"

namespace fg::passes {
namespace {

/// The bytes that all threads need, or add to, when they share out this axis of the nest.
double crossing_bytes(const Footprint& nest, int axis) {
  const bool can_split = axis != ir::none && nest.axes[axis].kind != ir::Axis::Kind::ordered;
  double bytes = can_split && nest.axes[axis].is_reduced() ? nest.accumulator_bytes : 0;
  for (const Touch& touch : nest.touches) {
    if (!can_split || !(touch.axes & ir::axis_bit(axis))) bytes += touch.bytes;
  }
  return bytes;
}

}  // namespace

std::vector<BufferUse> survey_buffers(const ir::Module& module, std::span<const Footprint> nests) {
  std::vector<BufferUse> uses(module.buffers.size());
  std::vector<std::vector<double>> crossing(module.buffers.size());
  for (const Footprint& nest : nests) {
    for (const Touch& touch : nest.touches) {
      ++uses[touch.buffer].touches;
      crossing[touch.buffer].resize(touch.plain_axes.size());
      for (size_t dim = 0; dim < touch.plain_axes.size(); ++dim) {
        crossing[touch.buffer][dim] += crossing_bytes(nest, touch.plain_axes[dim]);
      }
    }
  }
  for (size_t buffer = 0; buffer < uses.size(); ++buffer) {
    uses[buffer].outlives_step = module.buffers[buffer].is_external();
    // Owning whole rows keeps cache lines and prefetches apart, so an inner dimension has to be
    // clearly better.
    constexpr double clearly = 0.7;
    const std::vector<double>& bytes = crossing[buffer];
    int& home = uses[buffer].home;
    for (int dim = 1; dim < bytes.size(); ++dim) {
      if (bytes[dim] < clearly * bytes[home]) home = dim;
    }
  }
  return uses;
}

}  // namespace fg::passes
