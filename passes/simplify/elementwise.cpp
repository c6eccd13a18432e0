#include <algorithm>
#include <cmath>

#include "passes/simplify/rewriter.h"

namespace fg::passes {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Op;

Rewrite fold_constants(Rewriter& r, const Node& node) {
  std::vector<ir::Scalar> values;
  for (const NodeId operand : node.operands) {
    if (r.match(operand, Op::constant) == nullptr) return std::nullopt;
    values.push_back(r[operand].number);
  }
  const int64_t id = values[0].integer;
  if (node.op == Op::check && (id < 0 || id >= node.integers[0])) return std::nullopt;
  const ir::DType from = r.type(node.operands.back()).dtype;
  return r.filled(node.type, ir::evaluate(node.op, node.type.dtype, from, values));
}

/// `node` on the operands of its `view` operands, each made `shape`, and then that view of it.
NodeId before_view(Rewriter& r, Node node, Op view, const ir::Shape& shape) {
  const ir::Type full = node.type;
  for (NodeId& operand : node.operands) {
    const Node& old = r[operand];
    operand = old.op == Op::constant ? r.filled({old.type.dtype, shape}, old.number)
                                     : r.add({view, {old.type.dtype, shape}, old.operands});
  }
  return r.add({view, full, {r.add(std::move(node))}});
}

bool reads_only(const Rewriter& r, const Node& node, Op view) {
  const auto is_view = [&](NodeId id) { return r.match(id, view) != nullptr; };
  return std::ranges::any_of(node.operands, is_view) &&
         std::ranges::all_of(node.operands,
                             [&](NodeId id) { return is_view(id) || r.match(id, Op::constant); });
}

/// Computes each distinct element once, and repeats the result instead of the operands.
Rewrite compute_before_broadcast(Rewriter& r, const Node& node) {
  if (!reads_only(r, node, Op::broadcast)) return std::nullopt;
  ir::Shape shape(node.type.shape.size(), 1);
  for (const NodeId operand : node.operands) {
    if (r[operand].op != Op::broadcast) continue;
    std::ranges::transform(shape, r.shape(r[operand].operands[0]), shape.begin(), std::ranges::max);
  }
  if (shape == node.type.shape) return std::nullopt;
  return before_view(r, node, Op::broadcast, shape);
}

/// Arithmetic on scalars stays at rank 0, where tensors of all ranks can share it.
Rewrite compute_before_reshape(Rewriter& r, const Node& node) {
  const auto lifts_rank = [&](NodeId id) {
    return r[id].op == Op::constant || r.shape(r[id].operands[0]).empty();
  };
  if (!reads_only(r, node, Op::reshape) || !std::ranges::all_of(node.operands, lifts_rank)) {
    return std::nullopt;
  }
  return before_view(r, node, Op::reshape, {});
}

bool is_commutative(Op op) {
  return op == Op::add || op == Op::mul || (op >= Op::max && op <= Op::bit_xor) || op == Op::eq ||
         op == Op::ne;
}

/// Only the reciprocal of a power of two is exact.
Rewrite multiply_by_reciprocal(Rewriter& r, const Node& node) {
  const double divisor = r[node.operands[1]].number.real;
  int exponent = 0;
  if (std::abs(std::frexp(divisor, &exponent)) != 0.5 || std::abs(exponent) > 120) {
    return std::nullopt;
  }
  return r.apply(Op::mul, {node.operands[0], r.constant(node.type, 1 / divisor)});
}

Rewrite constant_operand(Rewriter& r, const Node& node) {
  if (node.operands.size() != 2) return std::nullopt;
  const NodeId x = node.operands[0], c = node.operands[1];
  if (r.match(c, Op::constant) == nullptr) {
    if (r.match(x, Op::constant) && is_commutative(node.op)) return r.apply(node.op, {c, x});
    return std::nullopt;
  }
  const bool zero = r.is_constant(c, 0), one = r.is_constant(c, 1);
  const bool real = node.type.dtype == ir::DType::f32;
  const bool truth = one && node.type.dtype == ir::DType::boolean;
  switch (node.op) {
    case Op::add:
    case Op::sub:
    case Op::bit_xor:
    case Op::shl:
    case Op::shr: return zero ? Rewrite(x) : std::nullopt;
    case Op::bit_and: return zero ? c : (truth ? Rewrite(x) : std::nullopt);
    case Op::bit_or: return zero ? x : (truth ? Rewrite(c) : std::nullopt);
    case Op::mul:
      if (r.is_constant(c, -1)) return r.apply(Op::neg, {x});
      return one ? x : (zero && !real ? Rewrite(c) : std::nullopt);
    case Op::div: return one ? x : multiply_by_reciprocal(r, node);
    default: return std::nullopt;
  }
}

Rewrite absorb_negation(Rewriter& r, const Node& node) {
  const NodeId first = node.operands.front(), last = node.operands.back();
  if (const Node* negated = r.match(last, Op::neg)) {
    if (node.op == Op::neg) return negated->operands[0];
    if (node.op == Op::add) return r.apply(Op::sub, {first, negated->operands[0]});
    if (node.op == Op::sub) return r.apply(Op::add, {first, negated->operands[0]});
  }
  if (const Node* negated = r.match(first, Op::neg); negated && node.op == Op::add) {
    return r.apply(Op::sub, {last, negated->operands[0]});
  }
  if (const Node* inverted = r.match(first, Op::bit_not)) {
    if (node.op == Op::bit_not) return inverted->operands[0];
    if (node.op == Op::select) {
      return r.apply(Op::select, {inverted->operands[0], last, node.operands[1]});
    }
  }
  return std::nullopt;
}

Rewrite known_selection(Rewriter& r, const Node& node) {
  if (node.op != Op::select) return std::nullopt;
  const NodeId condition = node.operands[0];
  if (r.is_constant(condition, 1) || node.operands[1] == node.operands[2]) return node.operands[1];
  if (r.is_constant(condition, 0)) return node.operands[2];
  for (const int branch : {1, 2}) {
    const Node* inner = r.match(node.operands[branch], Op::select);
    if (inner == nullptr || inner->operands[0] != condition) continue;
    Node direct = node;
    direct.operands[branch] = inner->operands[branch];
    return r.add(std::move(direct));
  }
  return std::nullopt;
}

Rewrite already_done(Rewriter& r, const Node& node) {
  const NodeId x = node.operands[0];
  const bool cast = node.op == Op::cast && r.type(x) == node.type;
  const bool checked =
      node.op == Op::check && r.bounds(x).low >= 0 && r.bounds(x).high < node.integers[0];
  return cast || checked ? Rewrite(x) : std::nullopt;
}

}  // namespace

Rewrite simplify_elementwise(Rewriter& r, const Node& node) {
  for (const auto rule :
       {fold_constants, already_done, constant_operand, known_selection, compute_before_broadcast,
        compute_before_reshape, absorb_negation, simplify_sparse}) {
    if (const Rewrite simpler = rule(r, node)) return simpler;
  }
  return std::nullopt;
}

}  // namespace fg::passes
