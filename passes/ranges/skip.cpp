#include "passes/ranges/skip.h"

#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "passes/ranges/assumption.h"

namespace fg::passes {
namespace {

using namespace ir;

constexpr int64_t shortest_axis = 4 * FindSpans::block;

/// The temporaries that nothing outside the block mentions.
std::set<BufferId> local_buffers(const Module& module, Block& block,
                                 const std::vector<Mentions>& mentions) {
  std::map<BufferId, int> inside;
  for_each_buffer(block, [&](BufferId& buffer) { ++inside[buffer]; });
  std::set<BufferId> local;
  for (const auto& [buffer, count] : inside) {
    if (count == mentions[buffer].all && !module.buffers[buffer].is_external())
      local.insert(buffer);
  }
  return local;
}

/// Tries every condition and axis in a block of nests, and applies the one that skips most work.
void skip_in(Module& module, Block& block, const std::vector<Mentions>& mentions, bool is_private) {
  std::vector<Nest*> nests;
  for (Statement& statement : block) {
    if (auto* nest = std::get_if<Nest>(&statement)) nests.push_back(nest);
    if (auto* loop = std::get_if<Loop>(&statement)) {
      skip_in(module, loop->body, mentions, is_private || loop->is_shared());
    }
  }
  if (nests.size() != block.size()) return;
  const std::set<BufferId> local = local_buffers(module, block, mentions);

  struct Choice {
    Assumption assumption;
    std::vector<int> skippers;
    int64_t size;
  };
  std::optional<Choice> best;
  double most_work = 0;
  for (int seed = 0; seed < nests.size(); ++seed) {
    const std::vector<AxisSet> variation = nests[seed]->variation();
    for (const ValueId condition : conditions_of(*nests[seed])) {
      for (int axis = 0; axis < nests[seed]->rank(); ++axis) {
        const Extent extent = nests[seed]->axes[axis].extent;
        if (!(variation[condition] & axis_bit(axis)) || extent.loop != none ||
            extent.size < shortest_axis) {
          continue;
        }
        for (const bool value : {false, true}) {
          Assumption assumption(nests, mentions, local, seed, axis);
          std::vector<int> skippers = assumption.find_skippers(seed, condition, value);
          double work = 0;
          for (int nest = 0; nest < nests.size(); ++nest) {
            if (skippers[nest] != none) work += nests[nest]->points(nests[nest]->all_axes());
          }
          // Between equals, the longer axis has more blocks to skip.
          work *= std::log(extent.size);
          if (work <= most_work) continue;
          most_work = work;
          best.emplace(std::move(assumption), std::move(skippers), extent.size);
        }
      }
    }
  }
  if (!best) return;

  const auto space = is_private ? Buffer::Space::scratch : Buffer::Space::temporary;
  const int64_t blocks = FindSpans::blocks_in(best->size);
  const BufferId flags = module.add({space, {DType::boolean, {blocks}}});
  const BufferId spans = module.add({space, {DType::i64, {blocks + 2}}});
  for (int nest = 0; nest < nests.size(); ++nest) {
    if (best->skippers[nest] != none) nests[nest]->axes[best->skippers[nest]].spans = spans;
  }
  block.insert(block.begin(),
               {best->assumption.flags_nest(flags), FindSpans{flags, spans, best->size}});
}

}  // namespace

void skip_masked_blocks(Module& module) {
  std::vector<Mentions> mentions(module.buffers.size());
  for (Kernel& kernel : module.kernels) {
    for_each_buffer(kernel.body, [&](BufferId& buffer) { ++mentions[buffer].all; });
  }
  for_each_nest(module, [&](const Nest& nest) {
    for (const Instruction& instruction : nest.body) {
      if (instruction.writes()) ++mentions[instruction.buffer].writes;
    }
  });
  for (Kernel& kernel : module.kernels) skip_in(module, kernel.body, mentions, false);
}

}  // namespace fg::passes
