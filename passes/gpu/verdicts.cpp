#include "passes/gpu/verdicts.h"

#include <algorithm>

namespace fg::passes {

namespace {

using namespace ir;

Footprint footprint_with_verdict(const Nest& nest, const Module& module, const Target& target) {
  const auto verdict = static_cast<BufferId>(module.buffers.size());
  Footprint footprint = footprint_of(nest, module, target);
  // What was a scatter may now be a masked sum, which keeps its place all the same.
  if (std::ranges::count(nest.body, Instruction::Kind::accumulate, &Instruction::kind) > 0) {
    for (Touch& touch : footprint.touches) touch.scatters = touch.writes;
  }
  if (footprint.checks) footprint.touches.push_back({verdict, true});
  if (std::ranges::any_of(nest.body, [&](const auto& i) { return writes_state(i, module); }))
    footprint.touches.push_back({verdict, false});
  return footprint;
}

}  // namespace

bool writes_state(const Instruction& instruction, const Module& module) {
  return instruction.writes() && module.buffers[instruction.buffer].space == Buffer::Space::state;
}

std::vector<Footprint> footprints_with_verdicts(const Module& module, const Block& statements,
                                                const Target& target) {
  std::vector<Footprint> footprints;
  for (const Statement& statement : statements) {
    if (const auto* nest = std::get_if<Nest>(&statement)) {
      footprints.push_back(footprint_with_verdict(*nest, module, target));
      continue;
    }
    std::vector<Touch>& touches = footprints.emplace_back().touches;
    for_each_nest(std::get<Loop>(statement).body, [&](const Nest& nest) {
      std::ranges::move(footprint_with_verdict(nest, module, target).touches,
                        std::back_inserter(touches));
    });
  }
  return footprints;
}

}  // namespace fg::passes
