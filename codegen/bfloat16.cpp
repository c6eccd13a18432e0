#include "codegen/bfloat16.h"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsX86.h>

namespace fg::codegen {
namespace {

constexpr int pairs_a_vector = 16;

Value* rounded(Builder& b, Value* low, Value* high) {
  Value* halves =
      b.CreateIntrinsic(llvm::Intrinsic::x86_avx512bf16_cvtne2ps2bf16_512, {}, {high, low});
  return b.CreateBitCast(halves, llvm::FixedVectorType::get(b.getInt16Ty(), 2 * pairs_a_vector));
}

}  // namespace

Value* emit_bfloat16_pairs(Builder& b, Value* floats) {
  Value* low = b.CreateShuffleVector(floats, llvm::createSequentialMask(0, pairs_a_vector, 0));
  Value* high =
      b.CreateShuffleVector(floats, llvm::createSequentialMask(pairs_a_vector, pairs_a_vector, 0));
  return b.CreateBitCast(rounded(b, low, high), low->getType());
}

Value* emit_bfloat16_pairs(Builder& b, Value* first, Value* second) {
  Value* paired = b.CreateShuffleVector(rounded(b, first, second),
                                        llvm::createInterleaveMask(pairs_a_vector, 2));
  return b.CreateBitCast(paired, first->getType());
}

Value* emit_bfloat16_dot(Builder& b, Value* x, Value* y, Value* sum) {
  llvm::Type* halves = llvm::FixedVectorType::get(b.getBFloatTy(), 2 * pairs_a_vector);
  x = b.CreateBitCast(x, halves);
  y = b.CreateBitCast(y, halves);
  return b.CreateIntrinsic(llvm::Intrinsic::x86_avx512bf16_dpbf16ps_512, {}, {sum, x, y});
}

}  // namespace fg::codegen
