#include "tests/gpu/emulator.h"

#include <llvm/AsmParser/Parser.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/SourceMgr.h>

#include <cstring>

#include "codegen/backend.h"
#include "codegen/builder.h"
#include "codegen/jit.h"
#include "codegen/targets.h"
#include "ir/error.h"
#include "tests/gpu/emulated_block.h"

namespace fg::testing {
namespace {

using codegen::Builder;
using llvm::Value;

struct EmulatedKernel {
  codegen::Jit jit;
  emulated::Kernel kernel;
};

template <class T>
llvm::Constant* address_constant(T* address, llvm::Type* type) {
  return llvm::ConstantExpr::getIntToPtr(
      llvm::ConstantInt::get(llvm::Type::getInt64Ty(type->getContext()),
                             reinterpret_cast<uintptr_t>(address)),
      type);
}

/// The function returns nothing or a word.
template <class Result, class... Parameters>
Value* call_host(Builder& b, Result (*function)(Parameters...), llvm::ArrayRef<Value*> arguments) {
  llvm::SmallVector<llvm::Type*> types;
  for (const Value* argument : arguments) types.push_back(argument->getType());
  llvm::Type* result = std::is_void_v<Result> ? b.getVoidTy() : b.getInt32Ty();
  return b.CreateCall(llvm::FunctionType::get(result, types, false),
                      address_constant(function, b.getPtrTy()), arguments);
}

/// Has a load or a store checked first, unless it is to the thread's own stack.
void announce(Builder& b, Value* address, llvm::Type* type, bool writes) {
  constexpr unsigned shared_space = 3;
  const unsigned space = address->getType()->getPointerAddressSpace();
  if (space == 0) return;
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  call_host(b, emulated::touch,
            {address, b.getInt32(type->getScalarSizeInBits() / 8),
             b.getInt32(vector ? vector->getNumElements() : 1), b.getInt32(writes ? 1 : 0),
             b.getInt32(space == shared_space ? 1 : 0)});
}

void announce_lanes(Builder& b, Value* addresses, llvm::Type* type, bool writes) {
  for (unsigned lane = 0; lane < llvm::cast<llvm::FixedVectorType>(type)->getNumElements(); ++lane)
    announce(b, b.CreateExtractElement(addresses, lane), type->getScalarType(), writes);
}

/// The ten operands go through memory, and the last four come back as the result.
Value* multiply_through_memory(Builder& b, llvm::CallInst& call, int elements_a_register) {
  Value* words = b.local(llvm::ArrayType::get(b.getFloatTy(), call.arg_size()));
  for (unsigned i = 0; i < call.arg_size(); ++i)
    b.CreateStore(call.getArgOperand(i), b.floats_after(words, i));
  call_host(b, emulated::multiply_tiles, {words, b.getInt32(elements_a_register)});
  return b.CreateLoad(call.getType(), b.floats_after(words, call.arg_size() - 4));
}

void adapt_call(Builder& b, llvm::CallInst& call) {
  namespace intrinsic = llvm::Intrinsic;
  const auto redirect = [&](auto* function) {
    call.setCalledOperand(address_constant(function, b.getPtrTy()));
  };
  const auto replace = [&](Value* result) {
    call.replaceAllUsesWith(b.CreateBitCast(result, call.getType()));
    call.eraseFromParent();
  };
  const llvm::SmallVector<Value*> in(call.args());
  switch (call.getIntrinsicID()) {
    case intrinsic::nvvm_read_ptx_sreg_tid_x: return redirect(&emulated::thread_number);
    case intrinsic::nvvm_read_ptx_sreg_ctaid_x: return redirect(&emulated::block_number);
    case intrinsic::nvvm_read_ptx_sreg_globaltimer: return redirect(&emulated::nanoseconds);
    case intrinsic::nvvm_barrier0: return redirect(&emulated::barrier);
    case intrinsic::nvvm_shfl_sync_bfly_i32: return redirect(&emulated::exchange);
    case intrinsic::nvvm_vote_ballot_sync:
      return replace(call_host(b, emulated::vote, b.CreateZExt(in[1], b.getInt32Ty())));
    case intrinsic::nvvm_ff2bf16x2_rn: return replace(call_host(b, emulated::round_pair, in));
    case intrinsic::nvvm_mma_m16n8k8_row_col_tf32:
      return replace(multiply_through_memory(b, call, 1));
    case intrinsic::nvvm_mma_m16n8k16_row_col_bf16:
      return replace(multiply_through_memory(b, call, 2));
    case intrinsic::masked_gather: return announce_lanes(b, in[0], call.getType(), false);
    case intrinsic::masked_scatter: return announce_lanes(b, in[1], in[0]->getType(), true);
    default:
      if (call.isInlineAsm()) redirect(&emulated::take_turn);
  }
}

/// Makes the kernel a thread for `emulated::Kernel`, named "entry".
void adapt_to_host(llvm::Module& module, llvm::Function& kernel) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(kernel))) {
    Builder b(&instruction);
    if (Value* address = llvm::getLoadStorePointerOperand(&instruction)) {
      announce(b, address, llvm::getLoadStoreType(&instruction), instruction.mayWriteToMemory());
    } else if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) {
      adapt_call(b, *call);
    }
  }
  if (llvm::GlobalVariable* shared = module.getNamedGlobal("fg_shared"))
    shared->replaceAllUsesWith(address_constant(emulated::shared_memory(), shared->getType()));
  kernel.addFnAttr(llvm::Attribute::OptimizeNone);  // compiling takes longer than running

  Builder b(module.getContext());
  auto* entry =
      llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy()}, false),
                             llvm::Function::ExternalLinkage, "entry", module);
  b.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", entry));
  std::vector<Value*> arguments;
  for (const llvm::Argument& parameter : kernel.args()) {
    arguments.push_back(
        b.CreateLoad(parameter.getType(),
                     b.CreateConstGEP1_64(b.getPtrTy(), entry->getArg(0), arguments.size())));
  }
  b.CreateCall(&kernel, arguments);
  b.CreateRetVoid();
}

}  // namespace

runtime::GpuMemory Emulator::allocate(size_t bytes) {
  if (bytes > capacity) throw runtime::GpuError("the GPU has too little memory");
  return {emulated::global_memory().allocate(bytes),
          [](std::byte* start) { emulated::global_memory().free(start); }};
}

void Emulator::upload(std::byte* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  copied_bytes += bytes;
}

void Emulator::download(void* to, const std::byte* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  copied_bytes += bytes;
}

runtime::GpuKernel Emulator::load(const runtime::GpuCode& code) {
  const codegen::Backend backend(codegen::make_target("native"));
  llvm::LLVMContext context;
  llvm::SMDiagnostic error;
  const std::unique_ptr<llvm::Module> module = llvm::parseAssemblyString(code.text, error, context);
  ensure(module != nullptr, error.getMessage());
  const std::unique_ptr<llvm::Module> host = backend.new_module(context);
  module->setTargetTriple(host->getTargetTriple());
  module->setDataLayout(host->getDataLayout());
  adapt_to_host(*module, *module->getFunction(code.name));
  const auto loaded = std::make_shared<EmulatedKernel>();
  loaded->kernel = {reinterpret_cast<decltype(loaded->kernel.thread)>(
                        loaded->jit.link(backend.object(*module, /*hasty=*/true), "entry")),
                    code.shared_bytes, code.overlaps};
  return loaded;
}

/// Blocks run backwards, so that none can count on an earlier one.
std::function<void()> Emulator::record(std::span<const runtime::Launch> launches) {
  return [all = std::vector(launches.begin(), launches.end())] {
    for (const auto& [loaded, blocks, arguments] : all) {
      const auto& kernel = static_cast<const EmulatedKernel*>(loaded.get())->kernel;
      emulated::global_memory().begin_launch();
      for (int block = blocks - 1; block >= 0; --block)
        emulated::run_block(kernel, arguments.data(), block);
    }
  };
}

}  // namespace fg::testing
