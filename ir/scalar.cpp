#include "ir/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "ir/error.h"

namespace fg::ir {
namespace {

struct IntegerRange {
  int64_t lowest, highest;
};

template <class T>
constexpr IntegerRange range_for{std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};

IntegerRange range_of(DType dtype) {
  switch (dtype) {
    case DType::boolean: return range_for<bool>;
    case DType::i32: return range_for<int32_t>;
    case DType::u32: return range_for<uint32_t>;
    default: return range_for<int64_t>;
  }
}

int64_t wrapped(uint64_t bits, DType dtype) {
  switch (dtype) {
    case DType::boolean: return static_cast<int64_t>(bits & 1);
    case DType::i32: return static_cast<int32_t>(bits);
    case DType::u32: return static_cast<uint32_t>(bits);
    default: return static_cast<int64_t>(bits);
  }
}

int64_t saturated(double value, DType dtype) {
  if (dtype == DType::boolean) return value != 0;
  const auto [lowest, highest] = range_of(dtype);
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(lowest)) return lowest;
  if (value >= static_cast<double>(highest)) return highest;
  return static_cast<int64_t>(value);
}

Scalar converted(Scalar value, DType from, DType to) {
  if (from == to) return value;
  if (from == DType::f32) return {.integer = saturated(value.real, to)};
  if (to == DType::f32) return {.real = static_cast<double>(value.integer)};
  return {.integer = to == DType::boolean ? value.integer != 0 : wrapped(value.integer, to)};
}

template <class T>
bool compared(Op op, T a, T b) {
  switch (op) {
    case Op::eq: return a == b;
    case Op::ne: return a != b;
    case Op::lt: return a < b;
    default: return a <= b;
  }
}

double real_result(Op op, double a, double b) {
  switch (op) {
    case Op::neg: return -a;
    case Op::abs: return std::abs(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::tanh: return std::tanh(a);
    case Op::erf: return std::erf(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::floor: return std::floor(a);
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::max: return std::isnan(b) ? b : std::max(a, b);
    case Op::min: return std::isnan(b) ? b : std::min(a, b);
    default: ensure(false, "the op takes no floats"); return 0;
  }
}

uint64_t floor_quotient(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return -static_cast<uint64_t>(a);  // the lowest i64 would overflow
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

/// The low bits of the result; unsigned arithmetic makes overflow well defined.
uint64_t integer_result(Op op, int64_t a, int64_t b, int64_t width) {
  const auto x = static_cast<uint64_t>(a), y = static_cast<uint64_t>(b);
  switch (op) {
    case Op::neg: return -x;
    case Op::abs: return a < 0 ? -x : x;
    case Op::bit_not: return ~x;
    case Op::add: return x + y;
    case Op::sub: return x - y;
    case Op::mul: return x * y;
    case Op::div: return floor_quotient(a, b);
    case Op::rem: return b == 0 ? 0 : x - floor_quotient(a, b) * y;
    case Op::max: return std::max(a, b);
    case Op::min: return std::min(a, b);
    case Op::bit_and: return x & y;
    case Op::bit_or: return x | y;
    case Op::bit_xor: return x ^ y;
    case Op::shl: return x << (y % width);
    case Op::shr: return a >> (y % width);
    case Op::check: return x;
    default: ensure(false, "the op takes no integers"); return 0;
  }
}

}  // namespace

bool Scalar::operator==(const Scalar& other) const {
  return std::bit_cast<uint64_t>(real) == std::bit_cast<uint64_t>(other.real) &&
         integer == other.integer;
}

Scalar scalar_of(DType dtype, double value) {
  if (dtype == DType::f32) return {.real = static_cast<float>(value)};
  return {.integer = saturated(value, dtype)};
}

Scalar evaluate(Op op, DType result, DType from, std::span<const Scalar> operands) {
  const Scalar a = operands.front(), b = operands.back();
  if (op == Op::select) return a.integer != 0 ? operands[1] : b;
  if (op == Op::cast) return converted(a, from, result);
  if (is_comparison(op)) {
    return {.integer = from == DType::f32 ? compared(op, a.real, b.real)
                                          : compared(op, a.integer, b.integer)};
  }
  if (result == DType::f32) return {.real = real_result(op, a.real, b.real)};
  return {.integer =
              wrapped(integer_result(op, a.integer, b.integer, 8 * size_of(result)), result)};
}

Scalar identity_of(Op reduction, DType dtype) {
  return scalar_of(dtype, reduction == Op::reduce_max ? -HUGE_VAL : 0);
}

std::string to_string(Scalar value, DType dtype) {
  if (dtype == DType::boolean) return value.integer != 0 ? "true" : "false";
  if (dtype != DType::f32) return std::to_string(value.integer);
  return std::isnan(value.real) ? "nan" : fmt::format("{}", static_cast<float>(value.real));
}

}  // namespace fg::ir
