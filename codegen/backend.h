#pragma once

#include <llvm/IR/Module.h>

#include <memory>
#include <string>

#include "ir/target.h"

namespace llvm {
class TargetMachine;
}

namespace fg::codegen {

/// LLVM's back end for one target. Use each from one thread at a time.
class Backend {
 public:
  explicit Backend(const ir::Target& target);
  ~Backend();

  std::unique_ptr<llvm::Module> new_module(llvm::LLVMContext& context) const;

  /// The emitter has vectorized and unrolled already, so this only tidies up.
  static void optimize(llvm::Module& module);
  std::string object(llvm::Module& module, bool hasty = false) const;
  std::string assembly(llvm::Module& module) const;

  /// All that decides the object for a module, beside the module.
  std::string identity() const;

 private:
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace fg::codegen
