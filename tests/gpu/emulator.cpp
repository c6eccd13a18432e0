#include "tests/gpu/emulator.h"

#include <llvm/AsmParser/Parser.h>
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
  emulated::Thread* entry = nullptr;
  size_t shared_bytes = 0;
};

template <class T>
llvm::Constant* address_constant(T* address, llvm::Type* type) {
  return llvm::ConstantExpr::getIntToPtr(
      llvm::ConstantInt::get(llvm::Type::getInt64Ty(type->getContext()),
                             reinterpret_cast<uintptr_t>(address)),
      type);
}

/// The ten operands go through memory, and the last four come back as the result.
Value* multiply_through_memory(Builder& b, llvm::CallInst& call) {
  Value* words = b.local(llvm::ArrayType::get(b.getFloatTy(), call.arg_size()));
  for (unsigned i = 0; i < call.arg_size(); ++i)
    b.CreateStore(call.getArgOperand(i), b.floats_after(words, i));
  b.CreateCall(llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy()}, false),
               address_constant(&emulated::multiply_tiles, b.getPtrTy()), {words});
  return b.CreateLoad(call.getType(), b.floats_after(words, call.arg_size() - 4));
}

void replace_intrinsic(llvm::CallInst& call) {
  Builder b(&call);
  const auto redirect = [&](auto* function) {
    call.setCalledOperand(address_constant(function, b.getPtrTy()));
  };
  switch (call.getIntrinsicID()) {
    case llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x: return redirect(&emulated::thread_number);
    case llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x: return redirect(&emulated::block_number);
    case llvm::Intrinsic::nvvm_read_ptx_sreg_globaltimer: return redirect(&emulated::nanoseconds);
    case llvm::Intrinsic::nvvm_barrier0: return redirect(&emulated::barrier);
    case llvm::Intrinsic::nvvm_shfl_sync_bfly_i32: return redirect(&emulated::exchange);
    case llvm::Intrinsic::nvvm_mma_m16n8k8_row_col_tf32:
      call.replaceAllUsesWith(multiply_through_memory(b, call));
      call.eraseFromParent();
      return;
    default:
      if (call.isInlineAsm()) call.eraseFromParent();  // kernels here never overlap
  }
}

/// Makes the kernel an `emulated::Thread` named "entry".
void adapt_to_host(llvm::Module& module, llvm::Function& kernel) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::BasicBlock& block : kernel) {
    for (llvm::Instruction& instruction : block) {
      if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction)) calls.push_back(call);
    }
  }
  for (llvm::CallInst* call : calls) replace_intrinsic(*call);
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
  constexpr std::align_val_t alignment{256};
  auto* block = static_cast<std::byte*>(operator new(bytes, alignment));
  std::memset(block, 0xff, bytes);
  return {block, [](std::byte* start) { operator delete(start, alignment); }};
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
  const auto kernel = std::make_shared<EmulatedKernel>();
  kernel->entry =
      reinterpret_cast<emulated::Thread*>(kernel->jit.link(backend.object(*module), "entry"));
  kernel->shared_bytes = code.shared_bytes;
  return kernel;
}

/// Blocks run backwards, which shows up any that counts on an earlier one.
std::function<void()> Emulator::record(std::span<const runtime::Launch> launches) {
  return [all = std::vector(launches.begin(), launches.end())] {
    for (const auto& [loaded, blocks, arguments] : all) {
      const auto& kernel = *static_cast<const EmulatedKernel*>(loaded.get());
      for (int block = blocks - 1; block >= 0; --block)
        emulated::run_block(kernel.entry, arguments.data(), block, kernel.shared_bytes);
    }
  };
}

}  // namespace fg::testing
