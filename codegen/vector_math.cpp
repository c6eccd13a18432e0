// Coefficients that are not plain fractions are minimax fits of the relative error.
#include "codegen/vector_math.h"

#include <limits>
#include <numbers>

namespace fg::codegen {
namespace {

using Coefficients = std::initializer_list<double>;  // lowest power first

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int mantissa_bits = 23, exponent_bias = 127;

Value* like(Value* x, double value) { return llvm::ConstantFP::get(x->getType(), value); }

Value* bits_of(Builder& b, Value* x) {
  return b.CreateBitCast(
      x, x->getType()->getWithNewType(b.getIntNTy(x->getType()->getScalarSizeInBits())));
}

/// NaN passes through.
Value* clamp(Builder& b, Value* x, double low, double high) {
  x = b.CreateSelect(b.CreateFCmpOGT(like(x, low), x), like(x, low), x);
  return b.CreateSelect(b.CreateFCmpOLT(like(x, high), x), like(x, high), x);
}

Value* polynomial(Builder& b, Value* x, Coefficients coefficients, double scale = 1) {
  Value* sum = nullptr;
  for (const double coefficient : llvm::reverse(coefficients)) {
    Value* term = like(x, coefficient * scale);
    sum = sum ? b.multiply_add(sum, x, term) : term;
  }
  return sum;
}

/// x P(x²) / Q(x²), for an odd function that levels off at ±1. The fit has passed 1 at `limit`, so
/// the result there is exactly 1 and its gradient exactly 0.
Value* saturating(Builder& b, Value* x, double limit, Coefficients p, Coefficients q) {
  x = clamp(b, x, -limit, limit);
  Value* square = b.CreateFMul(x, x);
  Value* numerator = b.CreateFMul(x, polynomial(b, square, p));
  return clamp(b, b.CreateFDiv(numerator, polynomial(b, square, q)), -1, 1);
}

/// sin(x + phase * pi). The multiple of pi is taken off in f64.
Value* shifted_sine(Builder& b, Value* x, double phase) {
  constexpr double rounder = 0x1.8p52;  // adding it leaves the nearest integer in the low bits
  Value* wide = b.CreateFPExt(x, x->getType()->getWithNewType(b.getDoubleTy()));
  Value* turns = b.multiply_add(wide, like(wide, std::numbers::inv_pi), like(wide, phase));
  Value* shifted = b.CreateFAdd(turns, like(wide, rounder));
  Value* whole = b.CreateFSub(b.CreateFSub(shifted, like(wide, rounder)), like(wide, phase));
  Value* rest = b.multiply_add(whole, like(wide, -std::numbers::pi), wide);
  rest = clamp(b, b.CreateFPTrunc(rest, x->getType()), -1.6, 1.6);
  Value* sine = b.CreateFMul(
      rest, polynomial(b, b.CreateFMul(rest, rest),
                       {1, -1. / 6, 1. / 120, -1. / 5040, 1. / 362880, -1. / 39916800}));
  Value* is_odd = b.CreateTrunc(bits_of(b, shifted), x->getType()->getWithNewType(b.getInt1Ty()));
  return clamp(b, b.CreateSelect(is_odd, b.CreateFNeg(sine), sine), -1, 1);
}

}  // namespace

/// 2^(n - 1) * 2 e^r. Halving the power lets n reach 128, and makes it 0 at the lower clamp.
Value* emit_exp(Builder& b, Value* x) {
  constexpr double rounder = 0x1.8p23 + exponent_bias - 1;
  constexpr double ln2_high = 0x1.62ep-1, ln2_low = std::numbers::ln2 - ln2_high;
  x = clamp(b, x, -87.4, 89);
  Value* shifted = b.multiply_add(x, like(x, std::numbers::log2e), like(x, rounder));
  Value* n = b.CreateFSub(shifted, like(x, rounder));
  Value* r = b.multiply_add(n, like(x, -ln2_low), b.multiply_add(n, like(x, -ln2_high), x));
  Value* power = b.CreateBitCast(b.CreateShl(bits_of(b, shifted), mantissa_bits), x->getType());
  return b.CreateFMul(
      polynomial(b, r, {1, 0.999999707, 0.4999914911, 0.1666763653, 0.0418979875, 0.0082903176}, 2),
      power);
}

/// e ln 2 + 2 atanh((m - 1) / (m + 1)), for x = m 2^e with m between √½ and √2.
Value* emit_log(Builder& b, Value* x) {
  Value* bits = bits_of(b, x);
  Value* e =
      b.CreateAShr(b.CreateSub(bits, bits_of(b, like(x, std::numbers::sqrt2 / 2))), mantissa_bits);
  Value* m = b.CreateBitCast(b.CreateSub(bits, b.CreateShl(e, mantissa_bits)), x->getType());
  Value* s = b.CreateFDiv(b.CreateFSub(m, like(x, 1)), b.CreateFAdd(m, like(x, 1)));
  Value* series =
      b.CreateFMul(s, polynomial(b, b.CreateFMul(s, s), {1, 1. / 3, 1. / 5, 1. / 7, 1. / 9}, 2));
  Value* result =
      b.multiply_add(b.CreateSIToFP(e, x->getType()), like(x, std::numbers::ln2), series);
  result = b.CreateSelect(b.CreateFCmpOEQ(x, like(x, infinity)), x, result);
  result = b.CreateSelect(b.CreateFCmpOEQ(x, like(x, 0)), like(x, -infinity), result);
  return b.CreateSelect(b.CreateFCmpULT(x, like(x, 0)), llvm::ConstantFP::getNaN(x->getType()),
                        result);
}

Value* emit_tanh(Builder& b, Value* x) {
  return saturating(b, x, 10, {1, 0.133839797, 0.00349899544, 2.06612521e-05, 1.34198072e-08},
                    {1, 0.467173012, 0.025890204, 0.000329103734, 7.8047234e-07});
}

Value* emit_erf(Builder& b, Value* x) {
  return saturating(
      b, x, 4.3,
      {1.12837917, 0.189160522, 0.0526018252, 0.00371658098, 0.000284564165, 2.07040735e-06},
      {1, 0.500972118, 0.113610159, 0.0148710583, 0.00115206124, 3.82843881e-05});
}

Value* emit_sin(Builder& b, Value* x) { return shifted_sine(b, x, 0); }

Value* emit_cos(Builder& b, Value* x) { return shifted_sine(b, x, 0.5); }

}  // namespace fg::codegen
