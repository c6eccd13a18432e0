#include "codegen/gpu/thread_block.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

namespace fg::codegen {
namespace {

namespace intrinsic = llvm::Intrinsic;

constexpr unsigned shared_space = 3;

Value* read_number(Builder& b, intrinsic::ID which, uint32_t limit) {
  llvm::CallInst* call = b.CreateIntrinsic(which, {}, {});
  call->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, limit)});
  return b.CreateZExt(call, b.count_type());
}

}  // namespace

ThreadBlock::ThreadBlock(Builder& b)
    : b_(b),
      first_thread_(read_number(b, intrinsic::nvvm_read_ptx_sreg_tid_x, ir::block_threads)),
      thread_(first_thread_),
      block_(read_number(b, intrinsic::nvvm_read_ptx_sreg_ctaid_x, INT32_MAX)) {}

void ThreadBlock::start_task() {
  thread_ = first_thread_;
  nests_ = 0;
}

void ThreadBlock::forget() { thread_ = b_.CreateAnd(exchange(thread_, 0), ir::block_threads - 1); }

void ThreadBlock::start_nest() {
  constexpr int forget_after = 4, long_task = 8;
  const int number = nests_++;
  needs_all_registers |= number >= long_task;
  if (number == 0) return;
  if (number % forget_after == 0) forget();
  barrier();
}

Value* ThreadBlock::shared_memory(int64_t offset) {
  llvm::Module& module = *b_.GetInsertBlock()->getModule();
  llvm::GlobalVariable* start = module.getNamedGlobal("fg_shared");
  if (!start) {
    start = new llvm::GlobalVariable(module, llvm::ArrayType::get(b_.getInt8Ty(), 0), false,
                                     llvm::GlobalValue::ExternalLinkage, nullptr, "fg_shared",
                                     nullptr, llvm::GlobalValue::NotThreadLocal, shared_space);
    start->setAlignment(llvm::Align(64));
  }
  return b_.CreateConstGEP1_64(b_.getInt8Ty(), start, offset);
}

Value* ThreadBlock::workspace(int64_t bytes) {
  shared_bytes = std::max(shared_bytes, workspace_start + bytes);
  return shared_memory(workspace_start);
}

void ThreadBlock::barrier() { b_.CreateIntrinsic(intrinsic::nvvm_barrier0, {}, {}); }

Value* ThreadBlock::exchange(Value* value, int flipped) {
  llvm::Type* type = value->getType();
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type)) {
    for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
      value = b_.CreateInsertElement(value, exchange(b_.CreateExtractElement(value, lane), flipped),
                                     lane);
    }
    return value;
  }
  if (type->isIntegerTy(64)) {
    Value* halves = b_.CreateBitCast(value, llvm::FixedVectorType::get(b_.getInt32Ty(), 2));
    return b_.CreateBitCast(exchange(halves, flipped), type);
  }
  Value* word =
      b_.CreateIntrinsic(intrinsic::nvvm_shfl_sync_bfly_i32, {},
                         {b_.getInt32(~0U), b_.CreateZExtOrBitCast(value, b_.getInt32Ty()),
                          b_.getInt32(flipped), b_.getInt32(ir::warp_threads - 1)});
  return b_.CreateTruncOrBitCast(word, type);
}

Value* ThreadBlock::vote(Value* condition) {
  return b_.CreateIntrinsic(intrinsic::nvvm_vote_ballot_sync, {}, {b_.getInt32(~0U), condition});
}

Value* ThreadBlock::round_pair(Value* first, Value* second) {
  return b_.CreateBitCast(b_.CreateIntrinsic(intrinsic::nvvm_ff2bf16x2_rn, {}, {second, first}),
                          b_.getInt32Ty());
}

std::array<Value*, 4> ThreadBlock::multiply_tiles(std::array<Value*, 4> left,
                                                  std::array<Value*, 2> right,
                                                  std::array<Value*, 4> sums) {
  llvm::SmallVector<Value*, 10> operands;
  for (Value* x : llvm::concat<Value*>(left, right))
    operands.push_back(b_.CreateBitCast(x, b_.getInt32Ty()));
  operands.append(sums.begin(), sums.end());
  const intrinsic::ID which = left[0]->getType()->isFloatTy()
                                  ? intrinsic::nvvm_mma_m16n8k8_row_col_tf32
                                  : intrinsic::nvvm_mma_m16n8k16_row_col_bf16;
  Value* result = b_.CreateIntrinsic(which, {}, operands);
  for (unsigned i = 0; i < sums.size(); ++i) sums[i] = b_.CreateExtractValue(result, i);
  return sums;
}

void ThreadBlock::take_turn() {
  auto* type = llvm::FunctionType::get(b_.getVoidTy(), false);
  b_.CreateCall(llvm::InlineAsm::get(type, "griddepcontrol.wait; griddepcontrol.launch_dependents;",
                                     "~{memory}", /*hasSideEffects=*/true));
}

Value* ThreadBlock::nanoseconds() {
  return b_.CreateIntrinsic(intrinsic::nvvm_read_ptx_sreg_globaltimer, {}, {});
}

}  // namespace fg::codegen
