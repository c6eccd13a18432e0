#include "passes/simplify/bounds.h"

#include <algorithm>
#include <array>

namespace fg::passes {
namespace {

using ir::DType;
using ir::Op;

/// For an op that takes its extremes where its operands do.
Bounds at_corners(Op op, Bounds a, Bounds b) {
  const auto at = [&](int64_t x, int64_t y) {
    const std::array<ir::Scalar, 2> operands{{{.integer = x}, {.integer = y}}};
    return ir::evaluate(op, DType::i64, DType::i64, operands).integer;
  };
  const auto [low, high] =
      std::minmax({at(a.low, b.low), at(a.low, b.high), at(a.high, b.low), at(a.high, b.high)});
  return {low, high};
}

/// As if integers did not wrap.
Bounds unwrapped_bounds(const ir::Node& node, const std::function<Bounds(ir::NodeId)>& known) {
  const auto operand = [&](size_t i) { return known(node.operands[i]); };
  const auto either = [](Bounds a, Bounds b) {
    return Bounds{std::min(a.low, b.low), std::max(a.high, b.high)};
  };
  if (node.op == Op::window) return either(operand(0), {0, 0});
  if (ir::is_view(node.op)) return operand(0);
  switch (node.op) {
    case Op::constant: return {node.number.integer, node.number.integer};
    case Op::iota: return {0, node.type.shape[node.integers[0]] - 1};
    case Op::check: return {0, node.integers[0] - 1};
    case Op::cast:
    case Op::gather:
    case Op::reduce_max:
    case Op::batch:
    case Op::stop_gradient: return operand(0);
    case Op::select: return either(operand(1), operand(2));
    case Op::scatter_set: return either(operand(0), operand(2));
    case Op::concat: {
      Bounds all = operand(0);
      for (const ir::NodeId part : node.operands) all = either(all, known(part));
      return all;
    }
    case Op::add:
    case Op::sub:
    case Op::mul:
    case Op::min:
    case Op::max: return at_corners(node.op, operand(0), operand(1));
    case Op::div:
      return operand(1).low > 0 ? at_corners(node.op, operand(0), operand(1)) : Bounds();
    case Op::rem: return operand(1).low > 0 ? Bounds{0, operand(1).high - 1} : Bounds();
    default: return {};
  }
}

}  // namespace

Bounds bounds_of(const ir::Node& node, const std::function<Bounds(ir::NodeId)>& known) {
  if (node.type.dtype == DType::boolean) return {0, 1};
  const Bounds any, exact = node.type.dtype == DType::i32 ? unwrapped_bounds(node, known) : any;
  return exact.low < any.low || exact.high > any.high ? any : exact;
}

}  // namespace fg::passes
