#include "passes/ranges/skip.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "passes/ranges/intervals.h"

namespace fg::passes {
namespace {

using namespace ir;

constexpr int64_t block_size = FindSpans::block;
constexpr int64_t shortest_axis = 4 * block_size;

using Known = std::optional<Scalar>;

/// The result, if the known operands decide it.
Known fold(const Nest& nest, const Instruction& instruction, const std::vector<Known>& known) {
  const std::vector<ValueId>& ids = instruction.operands;
  const Op op = instruction.op;
  if (op == Op::select && known[ids[0]]) return known[ids[known[ids[0]]->integer ? 1 : 2]];
  if (op == Op::select) return known[ids[1]] == known[ids[2]] ? known[ids[1]] : std::nullopt;
  if (op == Op::check) return std::nullopt;
  std::vector<Scalar> operands;
  for (const ValueId id : ids) {
    if (known[id]) operands.push_back(*known[id]);
  }
  if (operands.size() == ids.size()) {
    return evaluate(op, instruction.dtype, nest[ids.back()].dtype, operands);
  }
  if (operands.empty()) return std::nullopt;
  const bool is_first = known[ids[0]].has_value();
  const bool is_zero = operands[0].real == 0 && operands[0].integer == 0;
  const bool absorbs =
      is_zero ? op == Op::mul || op == Op::bit_and || (op == Op::div && is_first)
              : std::isinf(operands[0].real) && (op == Op::add || (op == Op::sub && is_first));
  return absorbs ? Known(operands[0]) : std::nullopt;
}

/// The conditions that select or scale other values.
std::set<ValueId> conditions_of(const Nest& nest) {
  std::set<ValueId> conditions;
  for (const Instruction& instruction : nest.body) {
    if ((instruction.op == Op::select || instruction.op == Op::cast) &&
        nest[instruction.operands[0]].dtype == DType::boolean) {
      conditions.insert(instruction.operands[0]);
    }
  }
  return conditions;
}

/// How the whole step uses a buffer.
struct Usage {
  int mentions = 0, writes = 0;
};

/// One guess: that along one axis, some blocks have one condition at one value throughout.
class Assumption {
 public:
  Assumption(const std::vector<Nest*>& nests, const std::vector<Usage>& usage,
             const std::set<BufferId>& local, int seed, int axis)
      : nests_(nests), usage_(usage), local_(local), axes_(nests.size(), none) {
    for (const Nest* nest : nests) {
      for (const Instruction& instruction : nest->body) {
        if (instruction.writes()) written_.insert(instruction.buffer);
      }
    }
    const int64_t size = nests[seed]->axes[axis].extent.size;
    blocks_.add_axis({{(size + block_size - 1) / block_size}});
    spread(seed, axis);
  }

  /// For each nest, the axis along which it can skip the blocks, or none.
  std::vector<int> find_skippers(int seed, ValueId condition, bool value) {
    live_ = intervals(seed).may_differ(condition, value);
    std::vector<int> skippers(nests_.size(), none);
    if (blocks_.variation()[live_] == 0) return skippers;
    std::vector<std::vector<Known>> known;
    for (int nest = 0; nest < nests_.size(); ++nest) known.push_back(propagate(nest));
    std::set<BufferId> wanted;
    for (int nest = static_cast<int>(nests_.size()) - 1; nest >= 0; --nest) {
      if (axes_[nest] != none && can_skip(nest, known[nest], wanted)) {
        skippers[nest] = axes_[nest];
      } else {
        add_wanted(nest, known[nest], wanted);
      }
      for (const Instruction& access : nests_[nest]->body) {
        if (access.is_load() && !is_aligned(nest, access)) wanted.insert(access.buffer);
      }
    }
    return skippers;
  }

  /// The nest that stores, for each block, whether it is live.
  Nest flags_nest(BufferId flags) const {
    Nest nest = blocks_;
    nest.add(Instruction::store(DType::boolean, flags, {Variable::axis(0)}, live_));
    nest.remove_dead_code();
    return nest;
  }

 private:
  IntervalBuilder intervals(int nest) {
    return {*nests_[nest], axes_[nest], block_size, blocks_,
            [this](BufferId buffer) { return !written_.contains(buffer); }};
  }

  /// Follows the axis through the buffers that the nests write.
  void spread(int nest, int axis) {
    axes_[nest] = axis;
    for (const Instruction& access : nests_[nest]->body) {
      const auto place = std::ranges::find(access.index, axis, &Affine::plain_axis);
      if (!written_.contains(access.buffer) || place == access.index.end()) continue;
      const auto dim = place - access.index.begin();
      if (!places_.try_emplace(access.buffer, dim, *place + Affine(Variable::axis(axis)) * -1)
               .second) {
        continue;
      }
      for (int other = 0; other < nests_.size(); ++other) {
        for (const Instruction& theirs : nests_[other]->body) {
          if (theirs.buffer != access.buffer || axes_[other] != none) continue;
          const std::optional<int> own = theirs.index[dim].plain_axis();
          if (own && nests_[other]->axes[*own].extent == nests_[nest]->axes[axis].extent) {
            spread(other, *own);
          }
        }
      }
    }
  }

  /// Whether the access meets the buffer's dead blocks exactly in the nest's dead blocks.
  bool is_aligned(int nest, const Instruction& access) const {
    const auto place = places_.find(access.buffer);
    return axes_[nest] != none && place != places_.end() &&
           access.index[place->second.first] == place->second.second + Variable::axis(axes_[nest]);
  }

  /// What is known of each value in the dead blocks.
  std::vector<Known> propagate(int id) {
    const Nest& nest = *nests_[id];
    std::vector<Known> known(nest.size());
    if (axes_[id] == none) return known;
    IntervalBuilder builder = intervals(id);
    for (const ValueId condition : conditions_of(nest)) {
      for (const bool value : {false, true}) {
        if (builder.may_differ(condition, value) == live_)
          known[condition] = Scalar{.integer = value};
      }
    }
    for (ValueId value = 0; value < nest.size(); ++value) {
      const Instruction& instruction = nest[value];
      if (known[value]) continue;
      if (instruction.kind == Instruction::Kind::constant) known[value] = instruction.number;
      if (instruction.kind == Instruction::Kind::compute)
        known[value] = fold(nest, instruction, known);
      if (instruction.is_load() && is_aligned(id, instruction))
        known[value] = fills_[instruction.buffer];
      if (instruction.is_reduce() && !nest.axes[axes_[id]].is_reduced() &&
          is_idle(instruction, known)) {
        known[value] = identity_of(reduction_of(instruction), instruction.dtype);
      }
      // A scatter, or one write of several, says nothing of the rest of its buffer.
      if (instruction.kind == Instruction::Kind::store && is_aligned(id, instruction) &&
          usage_[instruction.buffer].writes == 1 && !nest.scatters()) {
        fills_[instruction.buffer] = known[instruction.operands[0]];
      }
    }
    return known;
  }

  static Op reduction_of(const Instruction& instruction) {
    const bool is_max = instruction.op == Op::reduce_max || instruction.op == Op::max;
    return is_max ? Op::reduce_max : Op::reduce_sum;
  }

  /// Whether a reduction or an accumulation takes in nothing but its identity.
  static bool is_idle(const Instruction& instruction, const std::vector<Known>& known) {
    const Scalar identity = identity_of(reduction_of(instruction), instruction.dtype);
    return std::ranges::any_of(instruction.operands, [&](ValueId operand) {
      return known[operand] && known[operand]->real == identity.real &&
             known[operand]->integer == identity.integer;
    });
  }

  bool can_skip(int id, const std::vector<Known>& known, const std::set<BufferId>& wanted) const {
    const Nest& nest = *nests_[id];
    const bool along_reduction = nest.axes[axes_[id]].is_reduced();
    const std::vector<AxisSet> variation = nest.variation();
    for (ValueId value = 0; value < nest.size(); ++value) {
      const Instruction& instruction = nest[value];
      if (instruction.is_check()) return false;
      if (instruction.is_reduce() && along_reduction && !is_idle(instruction, known)) return false;
      if (!instruction.writes() || !(variation[value] & axis_bit(axes_[id]))) continue;
      if (instruction.kind == Instruction::Kind::accumulate && is_idle(instruction, known))
        continue;
      if (!is_aligned(id, instruction) || !local_.contains(instruction.buffer) ||
          wanted.contains(instruction.buffer)) {
        return false;
      }
    }
    return true;
  }

  /// Notes the buffers whose dead blocks a nest that skips nothing does use.
  void add_wanted(int id, const std::vector<Known>& known, std::set<BufferId>& wanted) const {
    const Nest& nest = *nests_[id];
    std::vector<bool> used(nest.size());
    for (ValueId value = nest.size() - 1; value >= 0; --value) {
      const Instruction& instruction = nest[value];
      if (instruction.op == Op::select && known[instruction.operands[0]]) {
        const int chosen = known[instruction.operands[0]]->integer ? 1 : 2;
        used[instruction.operands[0]] = true;
        used[instruction.operands[chosen]] = true;
        continue;
      }
      // An address is computed whether or not its value is used.
      if (!used[value] && !instruction.writes() && !instruction.is_check() &&
          (!instruction.is_load() || instruction.uses().empty())) {
        continue;
      }
      for (const ValueId use : instruction.uses()) used[use] = true;
      if (instruction.is_load()) wanted.insert(instruction.buffer);
    }
  }

  const std::vector<Nest*>& nests_;
  const std::vector<Usage>& usage_;
  const std::set<BufferId>& local_;
  std::set<BufferId> written_;
  std::vector<int> axes_;                              // of each nest
  std::map<BufferId, std::pair<int, Affine>> places_;  // the axis's dimension, and its origin there
  std::map<BufferId, Known> fills_;                    // what the dead blocks hold
  Nest blocks_;
  ValueId live_ = none;
};

/// The temporaries that nothing outside the block mentions.
std::set<BufferId> local_buffers(const Module& module, Block& block,
                                 const std::vector<Usage>& usage) {
  std::map<BufferId, int> inside;
  for_each_buffer(block, [&](BufferId& buffer) { ++inside[buffer]; });
  std::set<BufferId> local;
  for (const auto& [buffer, count] : inside) {
    if (count == usage[buffer].mentions && !module.buffers[buffer].is_external())
      local.insert(buffer);
  }
  return local;
}

/// Tries every condition and axis in a block of nests, and applies the one that skips most work.
void skip_in(Module& module, Block& block, const std::vector<Usage>& usage, bool is_private) {
  std::vector<Nest*> nests;
  for (Statement& statement : block) {
    if (auto* nest = std::get_if<Nest>(&statement)) nests.push_back(nest);
    if (auto* loop = std::get_if<Loop>(&statement)) {
      skip_in(module, loop->body, usage, is_private || loop->is_shared());
    }
  }
  if (nests.size() != block.size()) return;
  const std::set<BufferId> local = local_buffers(module, block, usage);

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
          Assumption assumption(nests, usage, local, seed, axis);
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
  const int64_t blocks = (best->size + block_size - 1) / block_size;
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
  std::vector<Usage> usage(module.buffers.size());
  for (Kernel& kernel : module.kernels) {
    for_each_buffer(kernel.body, [&](BufferId& buffer) { ++usage[buffer].mentions; });
  }
  for_each_nest(module, [&](const Nest& nest) {
    for (const Instruction& instruction : nest.body) {
      if (instruction.writes()) ++usage[instruction.buffer].writes;
    }
  });
  for (Kernel& kernel : module.kernels) skip_in(module, kernel.body, usage, false);
}

}  // namespace fg::passes
