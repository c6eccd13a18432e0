#include "codegen/backend.h"

#include <llvm-c/Target.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Support/raw_ostream.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>
#include <llvm/Transforms/Utils.h>

#include <mutex>

#include "ir/error.h"

namespace fg::codegen {
namespace {

/// Counts changes to how this file turns LLVM IR into objects, for the cache of compiled kernels.
constexpr int recipe_version = 1;

void register_targets() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  LLVMInitializeAArch64TargetInfo();
  LLVMInitializeAArch64Target();
  LLVMInitializeAArch64TargetMC();
  LLVMInitializeAArch64AsmPrinter();
  LLVMInitializeNVPTXTargetInfo();
  LLVMInitializeNVPTXTarget();
  LLVMInitializeNVPTXTargetMC();
  LLVMInitializeNVPTXAsmPrinter();
}

std::string generate(llvm::TargetMachine& machine, llvm::Module& module,
                     llvm::CodeGenFileType type) {
  llvm::SmallString<0> bytes;
  llvm::raw_svector_ostream stream(bytes);
  llvm::legacy::PassManager passes;
  ensure(!machine.addPassesToEmitFile(passes, stream, nullptr, type),
         "LLVM cannot write this file");
  passes.run(module);
  return std::string(bytes);
}

}  // namespace

Backend::Backend(const ir::Target& target) {
  static std::once_flag registered;
  std::call_once(registered, register_targets);
  std::string error;
  const llvm::Target* found = llvm::TargetRegistry::lookupTarget(target.triple, error);
  if (!found) fail("cannot generate code for {}: {}", target.triple, error);
  machine_.reset(found->createTargetMachine(target.triple, target.cpu, "", {}, llvm::Reloc::PIC_));
}

Backend::~Backend() = default;

std::unique_ptr<llvm::Module> Backend::new_module(llvm::LLVMContext& context) const {
  auto module = std::make_unique<llvm::Module>("fusegrad", context);
  module->setTargetTriple(machine_->getTargetTriple().str());
  module->setDataLayout(machine_->createDataLayout());
  return module;
}

void Backend::optimize(llvm::Module& module) {
  std::string faults;
  llvm::raw_string_ostream stream(faults);
  const bool is_broken = llvm::verifyModule(module, &stream);
  ensure(!is_broken, faults);
  llvm::legacy::PassManager passes;
  passes.add(llvm::createPromoteMemoryToRegisterPass());
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createCFGSimplificationPass());
  passes.run(module);
}

std::string Backend::object(llvm::Module& module, bool hasty) const {
  machine_->setOptLevel(hasty ? llvm::CodeGenOptLevel::None : llvm::CodeGenOptLevel::Default);
  return generate(*machine_, module, llvm::CodeGenFileType::ObjectFile);
}

std::string Backend::assembly(llvm::Module& module) const {
  return generate(*machine_, module, llvm::CodeGenFileType::AssemblyFile);
}

std::string Backend::identity() const {
  return fmt::format("{} {} {}", LLVM_VERSION_STRING, recipe_version,
                     machine_->getTargetCPU().str());
}

}  // namespace fg::codegen
