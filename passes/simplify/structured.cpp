#include <algorithm>
#include <array>

#include "passes/simplify/rewriter.h"

namespace fg::passes {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Op;

Rewrite simplify_concat(Rewriter& r, const Node& node) {
  const NodeId first = node.operands[0];
  if (node.operands.size() == 1) return first;
  const bool uniform = std::ranges::all_of(node.operands, [&](NodeId part) {
    return r.match(part, Op::constant) && r[part].number == r[first].number;
  });
  return uniform ? Rewrite(r.filled(node.type, r[first].number)) : std::nullopt;
}

Rewrite simplify_reduction(Rewriter& r, const Node& node) {
  const NodeId x = node.operands[0];
  if (r.match(x, Op::constant)) {
    const NodeId element = r.filled(node.type, r[x].number);
    if (node.op == Op::reduce_max) return element;
    const ir::Scalar count{.integer = r.type(x).elements() / node.type.elements()};
    const NodeId counts = r.filled({ir::DType::i64, node.type.shape}, count);
    return r.apply(Op::mul, {element, r.cast(counts, node.type.dtype)});
  }
  const bool idle_axis =
      node.integers.empty() ||
      std::ranges::any_of(node.integers, [&](int64_t i) { return r.shape(x)[i] == 1; });
  return idle_axis ? Rewrite(r.reduce(node.op, x, node.integers)) : std::nullopt;
}

/// An operand of a contraction that sums nothing, laid out and repeated as the result is.
NodeId as_factor(Rewriter& r, NodeId x, const std::string& term, const std::string& result,
                 const ir::Shape& shape) {
  std::vector<int64_t> order;
  ir::Shape aligned(shape.size(), 1);
  for (size_t axis = 0; axis < result.size(); ++axis) {
    if (term.find(result[axis]) == std::string::npos) continue;
    order.push_back(static_cast<int64_t>(term.find(result[axis])));
    aligned[axis] = shape[axis];
  }
  for (int64_t axis = 0; axis < std::ssize(term); ++axis) {
    if (result.find(term[axis]) == std::string::npos) order.push_back(axis);
  }
  return r.broadcast(r.reshape(r.permute(x, order), aligned), shape);
}

/// Renames the letters in the order of their first use, so that equal products have equal texts.
ir::Einsum with_canonical_letters(ir::Einsum einsum) {
  std::string seen;
  for (std::string* term : {&einsum.left, &einsum.right, &einsum.result}) {
    for (char& letter : *term) {
      if (seen.find(letter) == std::string::npos) seen += letter;
      letter = ir::einsum_letters[seen.find(letter)];
    }
  }
  return einsum;
}

/// A contraction need not see one operand repeated: it sums the other first, or repeats its result.
Rewrite contract_before_broadcast(Rewriter& r, const Node& node, int side) {
  const Node* view = r.match(node.operands[side], Op::broadcast);
  if (view == nullptr) return std::nullopt;
  ir::Einsum einsum = ir::parse_einsum(node.text);
  if (side == 1) std::swap(einsum.left, einsum.right);
  NodeId other = node.operands[1 - side];
  ir::Shape own_shape = r.shape(view->operands[0]);
  for (int64_t axis = std::ssize(own_shape) - 1; axis >= 0; --axis) {
    if (own_shape[axis] == view->type.shape[axis]) continue;
    const char letter = einsum.left[axis];
    const size_t in_other = einsum.right.find(letter), in_result = einsum.result.find(letter);
    if (in_result == std::string::npos) {
      other = r.reduce(Op::reduce_sum, other, {static_cast<int64_t>(in_other)});
    } else if (in_other != std::string::npos) {
      own_shape.erase(own_shape.begin() + axis);
      einsum.left.erase(axis, 1);
    }
  }
  const NodeId own = r.reshape(view->operands[0], own_shape);
  return r.broadcast(side == 0 ? r.contract(own, other, einsum)
                               : r.contract(other, own, {einsum.right, einsum.left, einsum.result}),
                     node.type.shape);
}

Rewrite simplify_contraction(Rewriter& r, const Node& node) {
  for (const int side : {0, 1}) {
    if (const Rewrite smaller = contract_before_broadcast(r, node, side)) return smaller;
  }
  ir::Einsum einsum = ir::parse_einsum(node.text);
  std::array<NodeId, 2> operands{node.operands[0], node.operands[1]};
  for (const int side : {0, 1}) {
    const Node* view = r.match(operands[side], Op::permute);
    if (view == nullptr) continue;
    std::string& term = side == 0 ? einsum.left : einsum.right;
    const std::string viewed = term;
    for (size_t axis = 0; axis < term.size(); ++axis) term[view->integers[axis]] = viewed[axis];
    operands[side] = view->operands[0];
  }
  int64_t depth = 1;
  for (size_t axis = 0; axis < einsum.left.size(); ++axis) {
    if (einsum.result.find(einsum.left[axis]) == std::string::npos) {
      depth *= r.shape(operands[0])[axis];
    }
  }
  if (depth == 1) {
    const ir::Shape& shape = node.type.shape;
    return r.apply(Op::mul, {as_factor(r, operands[0], einsum.left, einsum.result, shape),
                             as_factor(r, operands[1], einsum.right, einsum.result, shape)});
  }
  einsum = with_canonical_letters(einsum);
  if (ir::to_string(einsum) == node.text && std::ranges::equal(operands, node.operands)) {
    return std::nullopt;
  }
  return r.contract(operands[0], operands[1], einsum);
}

/// All ids that pass their check name the one row, so the result is a sum or the last of the rows.
/// Gathering it by one of the ids keeps that check alive.
Rewrite scatter_onto_one_row(Rewriter& r, const Node& node) {
  if (node.type.shape[0] != 1) return std::nullopt;
  ir::Shape flat = node.type.shape;
  const int64_t count = flat[0] = r.type(node.operands[1]).elements();
  const NodeId rows = r.reshape(node.operands[2], flat), ids = r.reshape(node.operands[1], {count});
  const NodeId row =
      node.op == Op::scatter_set
          ? r.slice(rows, 0, count - 1, 1)
          : r.apply(Op::add, {node.operands[0], r.reduce(Op::reduce_sum, rows, {0})});
  return r.apply(Op::gather, {row, r.slice(ids, 0, 0, 1)});
}

}  // namespace

Rewrite simplify_structured(Rewriter& r, const Node& node) {
  if (node.op == Op::concat) return simplify_concat(r, node);
  if (node.op == Op::contract) return simplify_contraction(r, node);
  if (ir::is_scatter(node.op)) return scatter_onto_one_row(r, node);
  return ir::is_reduction(node.op) ? simplify_reduction(r, node) : std::nullopt;
}

}  // namespace fg::passes
