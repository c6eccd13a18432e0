#include "passes/ranges/intervals.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

namespace fg::passes {
namespace {

using namespace ir;

constexpr int64_t lowest_i32 = std::numeric_limits<int32_t>::min();
constexpr int64_t highest_i32 = std::numeric_limits<int32_t>::max();

bool has_interval_rule(Op op) {
  constexpr std::array ops{Op::neg, Op::abs, Op::add, Op::sub, Op::mul,
                           Op::div, Op::rem, Op::max, Op::min};
  return is_comparison(op) || std::ranges::count(ops, op) > 0;
}

}  // namespace

AxisSet compared_axes(const Nest& nest) {
  const std::vector<AxisSet> variation = nest.variation();
  std::vector<AxisSet> positions(nest.size());
  AxisSet compared = 0;
  for (ValueId value = 0; value < nest.size(); ++value) {
    const Instruction& instruction = nest[value];
    if (instruction.kind == Instruction::Kind::position) positions[value] = variation[value];
    if (instruction.kind != Instruction::Kind::compute || !has_interval_rule(instruction.op))
      continue;
    for (const ValueId operand : instruction.operands) positions[value] |= positions[operand];
    if (is_comparison(instruction.op) && std::popcount(positions[value]) > 1) {
      compared |= positions[value];
    }
  }
  return compared;
}

IntervalBuilder::IntervalBuilder(const Nest& source, int axis, int64_t block, Nest& blocks,
                                 const std::function<bool(BufferId)>& is_settled)
    : source_(source),
      axis_(axis),
      block_(block),
      blocks_(blocks),
      copier_(source, blocks, Index(source.rank())),
      uniform_(source.size()),
      known_(source.size()) {
  const std::vector<AxisSet> variation = source.variation();
  for (ValueId value = 0; value < source.size(); ++value) {
    const Instruction& instruction = source[value];
    uniform_[value] =
        source.points(variation[value]) == 1 && !instruction.is_reduce() &&
        (!instruction.is_load() || is_settled(instruction.buffer)) &&
        std::ranges::all_of(instruction.uses(), [&](ValueId use) { return uniform_[use]; });
  }
}

ValueId IntervalBuilder::may_differ(ValueId condition, bool value) {
  const Interval truth = bounds(condition);
  return value ? apply(Op::bit_not, {truth.low}) : truth.high;
}

IntervalBuilder::Interval IntervalBuilder::bounds(ValueId value) {
  if (known_[value]) return *known_[value];
  const Instruction& instruction = source_[value];
  std::optional<Interval> result;
  if (uniform_[value]) {
    ValueId exact = copier_.copy(value);
    if (instruction.dtype != DType::boolean) {
      exact = blocks_.add(Instruction::compute(DType::i64, Op::cast, {exact}));
    }
    result = {exact, exact};
  } else if (instruction.kind == Instruction::Kind::position && instruction.uses().empty()) {
    result = of_position(instruction.index[0]);
  } else if (instruction.kind == Instruction::Kind::compute &&
             instruction.dtype == DType::boolean) {
    result = of_logic(instruction);
  } else if (instruction.kind == Instruction::Kind::compute) {
    result = of_arithmetic(instruction);
    if (result) {  // i32 arithmetic wraps, and then anything is possible
      const Interval all = unknown(DType::i32);
      const ValueId fits = apply(Op::bit_and, {apply(Op::le, {all.low, result->low}),
                                               apply(Op::le, {result->high, all.high})});
      result = {apply(Op::select, {fits, result->low, all.low}),
                apply(Op::select, {fits, result->high, all.high})};
    }
  }
  return *(known_[value] = result ? *result : unknown(instruction.dtype));
}

IntervalBuilder::Interval IntervalBuilder::of_position(const Affine& position) {
  int64_t width = 0;
  for (int axis = 0; axis < source_.rank(); ++axis) {
    const int64_t size = axis == axis_ ? block_ : source_.axes[axis].extent.size;
    width += position.coefficient(Variable::axis(axis)) * (size - 1);
  }
  const Affine low = position.substitute([&](Variable variable) {
    if (variable.kind != Variable::Kind::axis) return Affine(variable);
    return Affine(Variable::axis(0)) * (variable.id == axis_ ? block_ : 0);
  });
  return {blocks_.add(Instruction::position(DType::i64, low)),
          blocks_.add(Instruction::position(DType::i64, low + width))};
}

IntervalBuilder::Interval IntervalBuilder::of_logic(const Instruction& instruction) {
  const Op op = instruction.op;
  const std::vector<ValueId>& operands = instruction.operands;
  if (op == Op::bit_not) {
    const Interval a = bounds(operands[0]);
    return {apply(op, {a.high}), apply(op, {a.low})};
  }
  if (op == Op::bit_and || op == Op::bit_or) {
    const Interval a = bounds(operands[0]), b = bounds(operands[1]);
    return {apply(op, {a.low, b.low}), apply(op, {a.high, b.high})};
  }
  if (!is_comparison(op) || source_[operands[0]].dtype != DType::i32)
    return unknown(DType::boolean);
  const Interval a = bounds(operands[0]), b = bounds(operands[1]);
  return of_comparison(op, a, b);
}

IntervalBuilder::Interval IntervalBuilder::of_comparison(Op op, Interval a, Interval b) {
  if (op == Op::lt || op == Op::le) return {apply(op, {a.high, b.low}), apply(op, {a.low, b.high})};
  const Op order = op == Op::eq ? Op::le : Op::lt, both = op == Op::eq ? Op::bit_and : Op::bit_or;
  const Interval up = of_comparison(order, a, b), down = of_comparison(order, b, a);
  return {apply(both, {up.low, down.low}), apply(both, {up.high, down.high})};
}

std::optional<IntervalBuilder::Interval> IntervalBuilder::of_arithmetic(
    const Instruction& instruction) {
  const Op op = instruction.op;
  if (!has_interval_rule(op)) return std::nullopt;
  const Interval a = bounds(instruction.operands.front()), b = bounds(instruction.operands.back());
  const auto minus = [&](ValueId x) { return apply(Op::neg, {x}); };
  switch (op) {
    case Op::neg: return Interval{minus(a.high), minus(a.low)};
    case Op::abs:
      return Interval{apply(Op::max, {integer(0), apply(Op::max, {a.low, minus(a.high)})}),
                      apply(Op::max, {a.high, minus(a.low)})};
    case Op::sub: return Interval{apply(op, {a.low, b.high}), apply(op, {a.high, b.low})};
    case Op::mul: {
      const auto extreme = [&](Op pick) {
        const auto times_b = [&](ValueId x) {
          return apply(pick, {apply(op, {x, b.low}), apply(op, {x, b.high})});
        };
        return apply(pick, {times_b(a.low), times_b(a.high)});
      };
      return Interval{extreme(Op::min), extreme(Op::max)};
    }
    case Op::div:
    case Op::rem: {
      const Instruction& divisor = source_[instruction.operands[1]];
      if (divisor.kind != Instruction::Kind::constant || divisor.number.integer <= 0) break;
      const ValueId by = integer(divisor.number.integer);
      const Interval quotient{apply(Op::div, {a.low, by}), apply(Op::div, {a.high, by})};
      if (op == Op::div) return quotient;
      const ValueId one_period = apply(Op::eq, {quotient.low, quotient.high});
      return Interval{apply(Op::select, {one_period, apply(op, {a.low, by}), integer(0)}),
                      apply(Op::select, {one_period, apply(op, {a.high, by}),
                                         integer(divisor.number.integer - 1)})};
    }
    default: return Interval{apply(op, {a.low, b.low}), apply(op, {a.high, b.high})};
  }
  return std::nullopt;
}

IntervalBuilder::Interval IntervalBuilder::unknown(DType dtype) {
  if (dtype != DType::boolean) return {integer(lowest_i32), integer(highest_i32)};
  return {blocks_.add(Instruction::constant(dtype, {.integer = 0})),
          blocks_.add(Instruction::constant(dtype, {.integer = 1}))};
}

ValueId IntervalBuilder::integer(int64_t value) {
  return blocks_.add(Instruction::constant(DType::i64, {.integer = value}));
}

ValueId IntervalBuilder::apply(Op op, std::vector<ValueId> operands) {
  const DType dtype = is_comparison(op) ? DType::boolean : blocks_[operands.back()].dtype;
  return blocks_.add(Instruction::compute(dtype, op, std::move(operands)));
}

}  // namespace fg::passes
