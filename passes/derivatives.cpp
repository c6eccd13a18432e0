#include "passes/derivatives.h"

#include <numbers>

#include "ir/error.h"
#include "passes/window_gradient.h"

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;

/// The chain rule for y = op(...), with g the gradient of y and x the operand in question.
class ChainRule {
 public:
  ChainRule(ir::Builder& builder, NodeId result, NodeId gradient, size_t operand)
      : b_(builder),
        node_(builder[result]),
        index_(operand),
        x_(node_.operands[operand]),
        y_(result),
        g_(gradient) {}

  NodeId gradient(int64_t start) {
    const ir::Shape& shape = b_.shape(x_);
    switch (node_.op) {
      case Op::neg: return neg(g_);
      case Op::abs: return absolute();
      case Op::exp: return mul(g_, y_);
      case Op::log: return div(g_, x_);
      case Op::sqrt: return div(mul(g_, number(0.5)), y_);
      case Op::tanh: return mul(g_, b_.apply(Op::sub, {number(1), mul(y_, y_)}));
      case Op::erf: return error_function();
      case Op::sin: return mul(g_, b_.apply(Op::cos, {x_}));
      case Op::cos: return neg(mul(g_, b_.apply(Op::sin, {x_})));
      case Op::batch:
      case Op::cast:
      case Op::add: return g_;
      case Op::sub: return index_ == 0 ? g_ : neg(g_);
      case Op::mul: return mul(g_, other());
      case Op::div: return index_ == 0 ? div(g_, other()) : neg(mul(div(g_, x_), y_));
      case Op::max:
      case Op::min: return extremum();
      case Op::select: return branch();
      case Op::reshape: return b_.reshape(g_, shape);
      case Op::permute: return permutation();
      case Op::broadcast: return repetition();
      case Op::slice: return slice();
      case Op::window: return window_gradient(b_, node_, g_);
      case Op::concat: return b_.slice(g_, node_.integers[0], start, shape[node_.integers[0]]);
      case Op::reduce_sum: return b_.broadcast(g_, shape);
      case Op::reduce_max: return greatest();
      case Op::contract: return contraction();
      case Op::gather: return b_.apply(Op::scatter_add, {b_.constant(b_.type(x_), 0), ids(), g_});
      case Op::scatter_add: return index_ == 0 ? g_ : b_.apply(Op::gather, {g_, ids()});
      case Op::scatter_set: return index_ == 0 ? overwritten_base() : written_rows();
      default: ensure(false, "an op has no derivative"); return g_;
    }
  }

 private:
  NodeId other() const { return node_.operands[1 - index_]; }
  NodeId ids() const { return node_.operands[1]; }
  NodeId number(double value) { return b_.constant(node_.type, value); }
  NodeId neg(NodeId a) { return b_.apply(Op::neg, {a}); }
  NodeId mul(NodeId a, NodeId b) { return b_.apply(Op::mul, {a, b}); }
  NodeId div(NodeId a, NodeId b) { return b_.apply(Op::div, {a, b}); }

  /// Selecting, unlike multiplying by a mask, keeps infinities out of the zeros.
  NodeId only_where(NodeId condition, NodeId value) {
    return b_.apply(Op::select, {condition, value, b_.constant(b_.type(value), 0)});
  }

  NodeId absolute() {
    const NodeId zero = number(0);
    const NodeId rising = only_where(b_.apply(Op::lt, {zero, x_}), g_);
    return b_.apply(Op::select, {b_.apply(Op::lt, {x_, zero}), neg(g_), rising});
  }

  NodeId error_function() {
    const NodeId bell = b_.apply(Op::exp, {neg(mul(x_, x_))});
    return mul(g_, mul(bell, number(2 * std::numbers::inv_sqrtpi)));
  }

  /// A tie shares the gradient equally.
  NodeId extremum() {
    const NodeId won = only_where(b_.apply(Op::eq, {x_, y_}), g_);
    return b_.apply(Op::select, {b_.apply(Op::eq, {x_, other()}), mul(g_, number(0.5)), won});
  }

  NodeId greatest() {
    const NodeId hit = b_.apply(Op::eq, {x_, b_.broadcast(y_, b_.shape(x_))});
    const NodeId ties = b_.reduce(Op::reduce_sum, b_.cast(hit, ir::DType::f32), node_.integers);
    return only_where(hit, b_.broadcast(div(g_, ties), b_.shape(x_)));
  }

  NodeId branch() {
    const NodeId condition = node_.operands[0];
    return index_ == 1 ? only_where(condition, g_)
                       : b_.apply(Op::select, {condition, number(0), g_});
  }

  NodeId permutation() {
    std::vector<int64_t> inverse(node_.integers.size());
    for (int64_t i = 0; i < std::ssize(inverse); ++i) inverse[node_.integers[i]] = i;
    return b_.permute(g_, inverse);
  }

  NodeId repetition() {
    std::vector<int64_t> axes;
    for (int64_t axis = 0; axis < std::ssize(node_.type.shape); ++axis) {
      if (b_.shape(x_)[axis] == 1) axes.push_back(axis);
    }
    return b_.reduce(Op::reduce_sum, g_, axes);
  }

  NodeId slice() {
    const int64_t axis = node_.integers[0], start = node_.integers[1];
    return b_.pad(g_, axis, start, b_.shape(x_)[axis] - start - node_.type.shape[axis]);
  }

  NodeId contraction() {
    const auto [left, right, result] = ir::parse_einsum(node_.text);
    return index_ == 0 ? b_.contract(g_, other(), {result, right, left})
                       : b_.contract(other(), g_, {left, result, right});
  }

  NodeId overwritten_base() {
    return b_.apply(Op::scatter_set, {g_, ids(), b_.constant(b_.type(node_.operands[2]), 0)});
  }

  /// Of the rows with one id only the last counts: scattering their positions finds it.
  NodeId written_rows() {
    const ir::Shape& shape = b_.shape(x_);
    const NodeId position = b_.reshape(b_.iota({b_.type(ids()).elements()}, 0), b_.shape(ids()));
    const NodeId blank = b_.constant({ir::DType::i32, {node_.type.shape[0]}}, 0);
    const NodeId writers = b_.apply(Op::scatter_set, {blank, ids(), position});
    const NodeId won = b_.apply(Op::eq, {b_.apply(Op::gather, {writers, ids()}), position});
    ir::Shape column = b_.shape(ids());
    column.resize(shape.size(), 1);
    const NodeId mask = b_.broadcast(b_.reshape(won, column), shape);
    return only_where(mask, b_.apply(Op::gather, {g_, ids()}));
  }

  ir::Builder& b_;
  const ir::Node& node_;
  size_t index_;
  NodeId x_, y_, g_;
};

}  // namespace

NodeId operand_gradient(ir::Builder& builder, NodeId result, NodeId gradient, size_t operand,
                        int64_t start) {
  return ChainRule(builder, result, gradient, operand).gradient(start);
}

}  // namespace fg::passes
