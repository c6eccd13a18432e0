#include <algorithm>
#include <cmath>

#include "frontend/graph.h"
#include "frontend/ops.h"
#include "frontend/trace.h"

namespace fg {
namespace {

using ir::Op;

const Tensor* tensor_in(const Operand& operand) { return std::get_if<Tensor>(&operand.value); }

Trace& trace_of(std::initializer_list<Operand> operands) {
  for (const Operand& operand : operands) {
    if (const Tensor* x = tensor_in(operand)) return x->trace();
  }
  fail("at least one operand must be a tensor");
}

DType common_dtype(std::initializer_list<Operand> operands, DType least) {
  for (const Operand& operand : operands) {
    if (const Tensor* x = tensor_in(operand)) {
      least = std::max(least, x->dtype());
    } else if (!std::holds_alternative<bool>(operand.value)) {
      least = std::max(least, std::holds_alternative<double>(operand.value) ? f32 : i32);
    }
  }
  return least;
}

Shape common_shape(Op op, std::initializer_list<Operand> operands) {
  Shape shape;
  for (const Operand& operand : operands) {
    const Tensor* x = tensor_in(operand);
    if (x == nullptr) continue;
    const Shape before = shape;
    if (x->shape().size() > shape.size()) shape.insert(shape.begin(), x->dim() - shape.size(), 1);
    auto size = shape.end() - x->dim();
    for (const int64_t own : x->shape()) {
      if (own != *size && own != 1 && *size != 1) {
        x->trace().fail("{}: the shapes {} and {} do not broadcast", ir::info(op).name,
                        ir::to_string(before), ir::to_string(x->shape()));
      }
      *size = std::max(*size, own);
      ++size;
    }
  }
  return shape;
}

/// The operand as a node of exactly this type.
ir::NodeId conformed(Trace& t, const Operand& operand, const Type& type) {
  if (const Tensor* x = tensor_in(operand)) {
    return t.broadcast(t.cast(t.id_of(*x), type.dtype), type.shape);
  }
  if (const double* real = std::get_if<double>(&operand.value)) return t.constant(type, *real);
  if (const bool* truth = std::get_if<bool>(&operand.value))
    return t.constant(type, *truth ? 1 : 0);
  const ir::Scalar number{.integer = std::get<int64_t>(operand.value)};
  if (type.dtype == f32) return t.constant(type, static_cast<double>(number.integer));
  if (ir::evaluate(Op::cast, type.dtype, i64, {&number, 1}) != number) {
    t.fail("{} does not fit {}", number.integer, ir::name_of(type.dtype));
  }
  return t.add({.op = Op::constant, .type = type, .number = number});
}

/// Promotes the operands to one dtype, no earlier than `least`, and broadcasts them to one shape.
Tensor elementwise(Op op, std::initializer_list<Operand> operands, DType least = boolean) {
  const ir::Domain domain = ir::info(op).domain;
  if (domain == ir::Domain::real) least = f32;
  if (domain == ir::Domain::numeric || domain == ir::Domain::integer) least = std::max(least, i32);
  Trace& t = trace_of(operands);
  const Type type{common_dtype(operands, least), common_shape(op, operands)};
  std::vector<ir::NodeId> ids;
  for (const Operand& operand : operands) ids.push_back(conformed(t, operand, type));
  return t.tensor(t.apply(op, ids));
}

Tensor whole_power(const Tensor& base, int64_t exponent) {
  if (exponent < 0) return 1 / whole_power(base, -exponent);
  if (exponent == 0) return base.graph().ones(base.shape(), base.dtype());
  if (exponent == 1) return base;
  const Tensor even = square(whole_power(base, exponent / 2));
  return exponent % 2 == 0 ? even : even * base;
}

double number_in(const Operand& operand) {
  if (const bool* truth = std::get_if<bool>(&operand.value)) return *truth ? 1 : 0;
  const double* real = std::get_if<double>(&operand.value);
  return real != nullptr ? *real : static_cast<double>(std::get<int64_t>(operand.value));
}

}  // namespace

Tensor operator-(const Arg& x) { return elementwise(Op::neg, {x}); }
Tensor operator+(const Operand& a, const Operand& b) { return elementwise(Op::add, {a, b}); }
Tensor operator-(const Operand& a, const Operand& b) { return elementwise(Op::sub, {a, b}); }
Tensor operator*(const Operand& a, const Operand& b) { return elementwise(Op::mul, {a, b}); }
Tensor operator/(const Operand& a, const Operand& b) { return elementwise(Op::div, {a, b}, f32); }
Tensor operator%(const Operand& a, const Operand& b) { return elementwise(Op::rem, {a, b}); }
Tensor floor_divide(const Operand& a, const Operand& b) {
  return floor(elementwise(Op::div, {a, b}));
}

Tensor& operator+=(Tensor& a, const Operand& b) { return a = a + b; }
Tensor& operator-=(Tensor& a, const Operand& b) { return a = a - b; }
Tensor& operator*=(Tensor& a, const Operand& b) { return a = a * b; }
Tensor& operator/=(Tensor& a, const Operand& b) { return a = a / b; }

Tensor abs(const Arg& x) { return elementwise(Op::abs, {x}); }
Tensor sign(const Arg& x) { return ((x > 0) - (x < 0)).to(x.dtype()); }
Tensor square(const Arg& x) { return x * x; }
Tensor exp(const Arg& x) { return elementwise(Op::exp, {x}); }
Tensor log(const Arg& x) { return elementwise(Op::log, {x}); }
Tensor sqrt(const Arg& x) { return elementwise(Op::sqrt, {x}); }
Tensor rsqrt(const Arg& x) { return 1 / sqrt(x); }
Tensor tanh(const Arg& x) { return elementwise(Op::tanh, {x}); }
Tensor erf(const Arg& x) { return elementwise(Op::erf, {x}); }
Tensor sin(const Arg& x) { return elementwise(Op::sin, {x}); }
Tensor cos(const Arg& x) { return elementwise(Op::cos, {x}); }
Tensor floor(const Arg& x) { return x.dtype() == f32 ? elementwise(Op::floor, {x}) : Tensor(x); }
Tensor maximum(const Operand& a, const Operand& b) { return elementwise(Op::max, {a, b}); }
Tensor minimum(const Operand& a, const Operand& b) { return elementwise(Op::min, {a, b}); }

Tensor lerp(const Arg& from, const Arg& to, const Operand& share) {
  return from + share * (to - from);
}

Tensor clamp(const Arg& x, const Operand& low, const Operand& high) {
  const Tensor raised = where(x < low, low, x);
  return where(raised > high, high, raised);
}

Tensor pow(const Operand& base, const Operand& exponent) {
  const Tensor* x = tensor_in(base);
  if (x != nullptr && tensor_in(exponent) == nullptr) {
    const double power = number_in(exponent);
    if (power == 0.5) return sqrt(*x);
    if (power == std::trunc(power) && std::abs(power) < 0x1p62) {
      return whole_power(x->to(common_dtype({base, exponent}, i32)), static_cast<int64_t>(power));
    }
  }
  const Graph graph(trace_of({base, exponent}).shared_from_this());
  const Tensor b = x != nullptr ? *x : graph.full({}, number_in(base));
  // The logarithm never sees a zero, which would make the gradient NaN.
  const Tensor zero = b == 0;
  const Tensor power = exp(log(where(zero, 1, b)) * exponent);
  const Tensor e = graph.zeros({}) + exponent;
  return where(zero, where(e == 0, 1.0, where(e > 0, 0.0, HUGE_VAL)), power);
}

Tensor operator==(const Operand& a, const Operand& b) { return elementwise(Op::eq, {a, b}); }
Tensor operator!=(const Operand& a, const Operand& b) { return elementwise(Op::ne, {a, b}); }
Tensor operator<(const Operand& a, const Operand& b) { return elementwise(Op::lt, {a, b}); }
Tensor operator<=(const Operand& a, const Operand& b) { return elementwise(Op::le, {a, b}); }
Tensor operator>(const Operand& a, const Operand& b) { return b < a; }
Tensor operator>=(const Operand& a, const Operand& b) { return b <= a; }
Tensor operator~(const Arg& x) { return elementwise(Op::bit_not, {x}); }
Tensor operator&(const Operand& a, const Operand& b) { return elementwise(Op::bit_and, {a, b}); }
Tensor operator|(const Operand& a, const Operand& b) { return elementwise(Op::bit_or, {a, b}); }
Tensor operator^(const Operand& a, const Operand& b) { return elementwise(Op::bit_xor, {a, b}); }
Tensor operator<<(const Operand& a, const Operand& b) { return elementwise(Op::shl, {a, b}); }
Tensor operator>>(const Operand& a, const Operand& b) { return elementwise(Op::shr, {a, b}); }

Tensor where(const Arg& condition, const Operand& if_true, const Operand& if_false) {
  Trace& t = condition.trace();
  if (condition.dtype() != boolean) t.fail("the condition is {}, not bool", describe(condition));
  const Type type{common_dtype({if_true, if_false}, boolean),
                  common_shape(Op::select, {condition, if_true, if_false})};
  return t.tensor(t.apply(Op::select, {t.broadcast(condition.id(), type.shape),
                                       conformed(t, if_true, type), conformed(t, if_false, type)}));
}

Tensor grad(const Arg& y, const Arg& x) {
  Trace& t = y.trace();
  return t.tensor(t.apply(Op::grad, {y.id(), t.id_of(x)}));
}

std::vector<Tensor> grad(const Arg& y, const std::vector<Tensor>& xs) {
  std::vector<Tensor> gradients;
  gradients.reserve(xs.size());
  for (const Tensor& x : xs) gradients.push_back(grad(y, x));
  return gradients;
}

}  // namespace fg
