#include "codegen/elementwise.h"

#include <llvm/ADT/APSInt.h>

#include <cmath>

#include "codegen/vector_math.h"
#include "ir/error.h"

namespace fg::codegen {
namespace {

using ir::DType;
using ir::Op;
using llvm::ConstantInt;

bool is_signed(DType dtype) { return dtype == DType::i32 || dtype == DType::i64; }

Value* emit_cast(Builder& b, Value* x, DType from, DType to) {
  llvm::Type* type = x->getType()->getWithNewType(b.type_of(to));
  Value* zero = llvm::Constant::getNullValue(x->getType());
  if (from == to) return x;
  if (to == DType::boolean)
    return from == DType::f32 ? b.CreateFCmpUNE(x, zero) : b.CreateICmpNE(x, zero);
  if (to == DType::f32) return is_signed(from) ? b.CreateSIToFP(x, type) : b.CreateUIToFP(x, type);
  if (from != DType::f32) return b.CreateIntCast(x, type, is_signed(from));
  // LLVM's own saturating conversion is taken one lane at a time on x86.
  const unsigned bits = type->getScalarSizeInBits();
  const bool sign = is_signed(to);
  const double limit = std::ldexp(1, static_cast<int>(sign ? bits - 1 : bits));
  const auto real = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  Value* result = sign ? b.CreateFPToSI(x, type) : b.CreateFPToUI(x, type);
  result = b.CreateSelect(b.CreateFCmpOGE(x, real(limit)),
                          ConstantInt::get(type, llvm::APSInt::getMaxValue(bits, !sign)), result);
  result = b.CreateSelect(b.CreateFCmpOLE(x, real(sign ? -limit : 0)),
                          ConstantInt::get(type, llvm::APSInt::getMinValue(bits, !sign)), result);
  return b.CreateSelect(b.CreateFCmpUNO(x, x), ConstantInt::get(type, 0), result);
}

/// Rounds down, and keeps clear of the two divisors on which the hardware traps.
Value* emit_division(Builder& b, Op op, bool sign, Value* x, Value* y) {
  const auto integer = [&](int64_t value) { return ConstantInt::getSigned(x->getType(), value); };
  Value* by_zero = b.CreateICmpEQ(y, integer(0));
  Value* by_minus_one = sign ? b.CreateICmpEQ(y, integer(-1)) : by_zero;
  Value* divisor = b.CreateSelect(b.CreateOr(by_zero, by_minus_one), integer(1), y);
  Value* quotient = sign ? b.CreateSDiv(x, divisor) : b.CreateUDiv(x, divisor);
  if (sign) {
    Value* inexact = b.CreateICmpNE(b.CreateMul(quotient, divisor), x);
    Value* negative = b.CreateICmpSLT(b.CreateXor(x, divisor), integer(0));
    quotient = b.CreateSub(quotient, b.CreateZExt(b.CreateAnd(inexact, negative), x->getType()));
  }
  if (op == Op::rem) return b.CreateSub(x, b.CreateMul(quotient, divisor));
  return b.CreateSelect(by_zero, integer(0),
                        b.CreateSelect(by_minus_one, b.CreateNeg(x), quotient));
}

Value* emit_real(Builder& b, Op op, Value* x, Value* y) {
  switch (op) {
    case Op::neg: return b.CreateFNeg(x);
    case Op::abs: return b.CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x);
    case Op::sqrt: return b.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, x);
    case Op::floor: return b.CreateUnaryIntrinsic(llvm::Intrinsic::floor, x);
    case Op::exp: return emit_exp(b, x);
    case Op::log: return emit_log(b, x);
    case Op::tanh: return emit_tanh(b, x);
    case Op::erf: return emit_erf(b, x);
    case Op::sin: return emit_sin(b, x);
    case Op::cos: return emit_cos(b, x);
    case Op::add: return b.CreateFAdd(x, y);
    case Op::sub: return b.CreateFSub(x, y);
    case Op::mul: return b.CreateFMul(x, y);
    case Op::div: return b.CreateFDiv(x, y);
    case Op::max:
    case Op::min: {
      // The first select is the hardware's own, which gives x when either is NaN.
      Value* picked =
          b.CreateSelect(op == Op::max ? b.CreateFCmpOGT(y, x) : b.CreateFCmpOLT(y, x), y, x);
      return b.CreateSelect(b.CreateFCmpUNO(y, y), y, picked);
    }
    case Op::eq: return b.CreateFCmpOEQ(x, y);
    case Op::ne: return b.CreateFCmpUNE(x, y);
    case Op::lt: return b.CreateFCmpOLT(x, y);
    case Op::le: return b.CreateFCmpOLE(x, y);
    default: return nullptr;
  }
}

Value* emit_integer(Builder& b, Op op, bool sign, Value* x, Value* y) {
  const auto less = [&](Value* p, Value* q) {
    return sign ? b.CreateICmpSLT(p, q) : b.CreateICmpULT(p, q);
  };
  const auto shift = [&] { return b.CreateAnd(y, x->getType()->getScalarSizeInBits() - 1); };
  switch (op) {
    case Op::neg: return b.CreateNeg(x);
    case Op::abs:
      return b.CreateSelect(less(x, ConstantInt::get(x->getType(), 0)), b.CreateNeg(x), x);
    case Op::bit_not: return b.CreateNot(x);
    case Op::add: return b.CreateAdd(x, y);
    case Op::sub: return b.CreateSub(x, y);
    case Op::mul: return b.CreateMul(x, y);
    case Op::div:
    case Op::rem: return emit_division(b, op, sign, x, y);
    case Op::max: return b.CreateSelect(less(x, y), y, x);
    case Op::min: return b.CreateSelect(less(x, y), x, y);
    case Op::bit_and: return b.CreateAnd(x, y);
    case Op::bit_or: return b.CreateOr(x, y);
    case Op::bit_xor: return b.CreateXor(x, y);
    case Op::shl: return b.CreateShl(x, shift());
    case Op::shr: return sign ? b.CreateAShr(x, shift()) : b.CreateLShr(x, shift());
    case Op::eq: return b.CreateICmpEQ(x, y);
    case Op::ne: return b.CreateICmpNE(x, y);
    case Op::lt: return less(x, y);
    case Op::le: return sign ? b.CreateICmpSLE(x, y) : b.CreateICmpULE(x, y);
    default: return nullptr;
  }
}

}  // namespace

Value* emit_elementwise(Builder& b, Op op, DType result, DType from,
                        llvm::ArrayRef<Value*> operands) {
  if (op == Op::select) return b.CreateSelect(operands[0], operands[1], operands[2]);
  if (op == Op::cast) return emit_cast(b, operands[0], from, result);
  Value* value = from == DType::f32
                     ? emit_real(b, op, operands.front(), operands.back())
                     : emit_integer(b, op, is_signed(from), operands.front(), operands.back());
  ensure(value != nullptr, "an elementwise op has no lowering");
  return value;
}

}  // namespace fg::codegen
