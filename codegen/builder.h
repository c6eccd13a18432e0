#pragma once

#include <llvm/IR/IRBuilder.h>

#include "ir/scalar.h"

namespace fg::codegen {

using llvm::Value;

/// LLVM's builder, with structured control flow. Positions and counts are i64, unless narrowed.
class Builder : public llvm::IRBuilder<> {
 public:
  using IRBuilder::IRBuilder;
  using Body = llvm::function_ref<void()>;

  /// The type in registers: a scalar for a width of one.
  llvm::Type* type_of(ir::DType dtype, int width = 1);
  /// The type in memory, where a bool is a byte.
  llvm::Type* stored_type_of(ir::DType dtype, int width = 1);

  llvm::Type* count_type() { return getIntNTy(count_bits_); }
  void narrow_counts() { count_bits_ = 32; }
  Value* count(int64_t value) { return llvm::ConstantInt::getSigned(count_type(), value); }
  Value* constant(ir::DType dtype, ir::Scalar value, int width = 1);
  /// 0, step, 2 * step and so on, as a vector of this element type.
  Value* ramp(llvm::Type* element, int width, int64_t step = 1);
  /// A mask of the lanes before `count`.
  Value* first_lanes(Value* count, int width);
  /// A scalar repeated to the width. Vectors pass through.
  Value* widen(Value* value, int width);
  Value* plus(Value* position, int64_t offset) { return CreateNSWAdd(position, count(offset)); }
  Value* times(Value* position, int64_t factor) { return CreateNSWMul(position, count(factor)); }
  Value* min(Value* a, Value* b) { return CreateSelect(CreateICmpSLT(a, b), a, b); }
  /// a * b + c, in one rounding where the target can.
  Value* multiply_add(Value* a, Value* b, Value* c);

  Value* floats_after(Value* pointer, Value* offset) {
    return CreateGEP(getFloatTy(), pointer, offset);
  }
  Value* floats_after(Value* pointer, int64_t offset) {
    return floats_after(pointer, count(offset));
  }
  Value* load_floats(Value* pointer, int width);
  void store_floats(Value* value, Value* pointer) {
    CreateAlignedStore(value, pointer, llvm::Align(4));
  }

  /// Asks for a cache line that will be needed soon. Any address will do.
  void prefetch(Value* address, bool for_writing);

  /// Stack memory. What is only loaded and stored whole ends up in registers.
  llvm::AllocaInst* local(llvm::Type* type);
  llvm::AllocaInst* variable(Value* initial);
  Value* read(llvm::AllocaInst* variable) {
    return CreateLoad(variable->getAllocatedType(), variable);
  }

  void loop(Value* begin, Value* end, int64_t step, llvm::function_ref<void(Value*)> body);
  void when(Value* condition, Body then, Body otherwise = nullptr);

 private:
  llvm::BasicBlock* new_block();

  int count_bits_ = 64;
};

}  // namespace fg::codegen
