#include "passes/ranges/assumption.h"

#include <algorithm>
#include <cmath>

namespace fg::passes {
namespace {

using namespace ir;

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

/// Whether a reduction or an accumulation takes in nothing but its identity.
bool is_idle(const Instruction& instruction, const std::vector<Known>& known) {
  const Scalar identity = instruction.identity();
  return std::ranges::any_of(instruction.operands, [&](ValueId operand) {
    return known[operand] && known[operand]->real == identity.real &&
           known[operand]->integer == identity.integer;
  });
}

}  // namespace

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

Assumption::Assumption(const std::vector<Nest*>& nests, const std::vector<Mentions>& mentions,
                       const std::set<BufferId>& local, int seed, int axis, int64_t block)
    : nests_(nests), mentions_(mentions), local_(local), block_(block), axes_(nests.size(), none) {
  for (const Nest* nest : nests) {
    for (const Instruction& instruction : nest->body) {
      if (instruction.writes()) written_.insert(instruction.buffer);
    }
  }
  const int64_t size = nests[seed]->axes[axis].extent.size;
  blocks_.add_axis({{ceil_divide(size, block)}});
  spread(seed, axis);
}

std::vector<int> Assumption::find_skippers(int seed, ValueId condition, bool value) {
  live_ = intervals(seed).may_differ(condition, value);
  std::vector<int> skippers(nests_.size(), none);
  if (blocks_.variation()[live_] == 0) return skippers;
  std::vector<std::vector<Known>> known;
  known.reserve(nests_.size());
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

Nest Assumption::flags_nest(BufferId flags) const {
  Nest nest = blocks_;
  nest.add(Instruction::store(DType::boolean, flags, {Variable::axis(0)}, live_));
  nest.remove_dead_code();
  return nest;
}

IntervalBuilder Assumption::intervals(int nest) {
  return {*nests_[nest], axes_[nest], block_, blocks_,
          [this](BufferId buffer) { return !written_.contains(buffer); }};
}

/// Follows the axis through the buffers that the nests write.
void Assumption::spread(int nest, int axis) {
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
bool Assumption::is_aligned(int nest, const Instruction& access) const {
  const auto place = places_.find(access.buffer);
  return axes_[nest] != none && place != places_.end() &&
         access.index[place->second.first] == place->second.second + Variable::axis(axes_[nest]);
}

/// What is known of each value in the dead blocks.
std::vector<Known> Assumption::propagate(int id) {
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
      known[value] = instruction.identity();
    }
    // A scatter, or one write of several, says nothing of the rest of its buffer.
    if (instruction.kind == Instruction::Kind::store && is_aligned(id, instruction) &&
        mentions_[instruction.buffer].writes == 1 && !nest.scatters()) {
      fills_[instruction.buffer] = known[instruction.operands[0]];
    }
  }
  return known;
}

bool Assumption::can_skip(int id, const std::vector<Known>& known,
                          const std::set<BufferId>& wanted) const {
  const Nest& nest = *nests_[id];
  const bool along_reduction = nest.axes[axes_[id]].is_reduced();
  const std::vector<AxisSet> variation = nest.variation();
  for (ValueId value = 0; value < nest.size(); ++value) {
    const Instruction& instruction = nest[value];
    if (instruction.is_check()) return false;
    if (instruction.is_reduce() && along_reduction && !is_idle(instruction, known)) return false;
    if (!instruction.writes() || !(variation[value] & axis_bit(axes_[id]))) continue;
    if (instruction.kind == Instruction::Kind::accumulate && is_idle(instruction, known)) continue;
    if (!is_aligned(id, instruction) || !local_.contains(instruction.buffer) ||
        wanted.contains(instruction.buffer)) {
      return false;
    }
  }
  return true;
}

/// Notes the buffers whose dead blocks a nest that skips nothing does use.
void Assumption::add_wanted(int id, const std::vector<Known>& known,
                            std::set<BufferId>& wanted) const {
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

}  // namespace fg::passes
