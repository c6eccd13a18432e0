#include "passes/gpu/verdicts.h"

#include <algorithm>

namespace fg::passes {

using namespace ir;

bool writes_state(const Instruction& instruction, const Module& module) {
  return instruction.writes() && module.buffers[instruction.buffer].space == Buffer::Space::state;
}

std::vector<Footprint> footprints_with_verdicts(const Module& module, std::span<const Nest> nests,
                                                const Target& target) {
  const auto verdict = static_cast<BufferId>(module.buffers.size());
  std::vector<Footprint> footprints;
  for (const Nest& nest : nests) {
    Footprint& footprint = footprints.emplace_back(footprint_of(nest, module, target));
    // What was a scatter may now be a masked sum, which keeps its place all the same.
    if (std::ranges::count(nest.body, Instruction::Kind::accumulate, &Instruction::kind) > 0) {
      for (Touch& touch : footprint.touches) touch.scatters = touch.writes;
    }
    if (footprint.checks) footprint.touches.push_back({verdict, true});
    if (std::ranges::any_of(nest.body, [&](const auto& i) { return writes_state(i, module); }))
      footprint.touches.push_back({verdict, false});
  }
  return footprints;
}

}  // namespace fg::passes
