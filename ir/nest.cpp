#include "ir/nest.h"

#include <algorithm>
#include <utility>

#include "ir/error.h"

namespace fg::ir {

Instruction Instruction::constant(DType dtype, Scalar number) {
  return {.kind = Kind::constant, .dtype = dtype, .number = number};
}

Instruction Instruction::position(DType dtype, Affine value) {
  return {.kind = Kind::position, .dtype = dtype, .index = {std::move(value)}};
}

Instruction Instruction::load(DType dtype, BufferId buffer, Index index) {
  return {.kind = Kind::load, .dtype = dtype, .buffer = buffer, .index = std::move(index)};
}

Instruction Instruction::compute(DType dtype, Op op, std::vector<ValueId> operands) {
  return {Kind::compute, dtype, op, std::move(operands)};
}

Instruction Instruction::reduce(DType dtype, Op op, std::vector<ValueId> operands) {
  return {Kind::reduce, dtype, op, std::move(operands)};
}

Instruction Instruction::store(DType dtype, BufferId buffer, Index index, ValueId value) {
  return {Kind::store, dtype, Op::constant, {value}, buffer, std::move(index)};
}

Instruction Instruction::accumulate(DType dtype, Op op, BufferId buffer, Index index,
                                    ValueId value) {
  return {Kind::accumulate, dtype, op, {value}, buffer, std::move(index)};
}

std::vector<ValueId> Instruction::uses() const {
  std::vector<ValueId> values = operands;
  for (const Affine& position : index) {
    for (const Term& term : position.terms) {
      if (term.variable.kind == Variable::Kind::value) values.push_back(term.variable.id);
    }
  }
  return values;
}

Affine Nest::add_axis(Axis axis) {
  if (rank() == max_axes) fail("an operation has more than {} axes", max_axes);
  axes.push_back(axis);
  return Variable::axis(rank() - 1);
}

ValueId Nest::add(Instruction instruction) {
  const auto equal = std::ranges::find(body, instruction);
  if (equal != body.end()) return static_cast<ValueId>(equal - body.begin());
  body.push_back(std::move(instruction));
  return size() - 1;
}

AxisSet Nest::axes_of(Axis::Kind kind) const {
  AxisSet set = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    if (axes[axis].kind == kind) set |= axis_bit(axis);
  }
  return set;
}

int64_t Nest::points(AxisSet set) const {
  int64_t count = 1;
  for (int axis = 0; axis < rank(); ++axis) {
    if (set & axis_bit(axis)) count *= axes[axis].extent.size;
  }
  return count;
}

ValueId Nest::contraction() const {
  const auto found = std::ranges::find(body, Op::contract, &Instruction::op);
  return found == body.end() ? none : static_cast<ValueId>(found - body.begin());
}

bool Nest::is_factor(ValueId value) const {
  const ValueId product = contraction();
  return product != none && std::ranges::count(body[product].operands, value) > 0;
}

bool Nest::scatters() const {
  return std::ranges::any_of(body, [](const Instruction& instruction) {
    return instruction.writes() && instruction.uses().size() > 1;
  });
}

bool Nest::has_check() const { return std::ranges::any_of(body, &Instruction::is_check); }

std::vector<AxisSet> Nest::variation() const {
  std::vector<AxisSet> sets(body.size());
  for (ValueId value = 0; value < size(); ++value) {
    AxisSet& set = sets[value];
    for (const ValueId operand : body[value].operands) set |= sets[operand];
    for (const Affine& position : body[value].index) {
      for (const auto& [variable, coefficient] : position.terms) {
        if (variable.kind == Variable::Kind::axis) set |= axis_bit(variable.id);
        if (variable.kind == Variable::Kind::value) set |= sets[variable.id];
      }
    }
    if (body[value].is_reduce()) set = kept_axes();
  }
  return sets;
}

void Nest::remove_dead_code() {
  Nest live{.axes = axes, .lanes = lanes};
  ValueCopier copier(*this, live);
  for (ValueId value = 0; value < size(); ++value) {
    if (body[value].writes() || body[value].is_check()) copier.copy(value);
  }
  *this = std::move(live);
}

ValueCopier::ValueCopier(const Nest& from, Nest& to, Index axes)
    : from_(from), to_(to), axes_(std::move(axes)), copies_(from.body.size(), none) {}

ValueCopier::ValueCopier(const Nest& from, Nest& to) : ValueCopier(from, to, {}) {
  for (int axis = 0; axis < from.rank(); ++axis) axes_.emplace_back(Variable::axis(axis));
}

ValueId ValueCopier::copy(ValueId value) {
  if (copies_[value] != none) return copies_[value];
  Instruction instruction = from_[value];
  for (ValueId& operand : instruction.operands) operand = copy(operand);
  instruction.index = copy(instruction.index);
  return copies_[value] = to_.add(std::move(instruction));
}

Index ValueCopier::copy(const Index& index) {
  Index result;
  result.reserve(index.size());
  for (const Affine& position : index) {
    result.push_back(position.substitute([&](Variable variable) -> Affine {
      if (variable.kind == Variable::Kind::axis) return axes_[variable.id];
      if (variable.kind == Variable::Kind::value) return Variable::value(copy(variable.id));
      return variable;
    }));
  }
  return result;
}

}  // namespace fg::ir
