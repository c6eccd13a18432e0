#pragma once

#include <llvm/IR/Module.h>

#include <string>

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::codegen {

/// Adds a runtime::KernelFunction for a module's only kernel. Its table has an address for each
/// of the module's buffers. Returns the bytes of workspace that each thread must bring.
int64_t emit_kernel(llvm::Module& into, const std::string& name, const ir::Module& kernel,
                    const ir::Target& target);

}  // namespace fg::codegen
