#pragma once

#include <llvm/IR/Module.h>

#include "ir/kernel.h"
#include "ir/target.h"
#include "runtime/gpu/gpu.h"

namespace fg::codegen {

/// Adds a GPU kernel for a module's only kernel, and returns all that describes it but its text.
/// Its parameters are the buffers other than scratch, and then those that runtime::GpuStep adds.
runtime::GpuCode emit_launch(llvm::Module& into, const std::string& name, const ir::Module& kernel,
                             const ir::Target& target);

/// The blocks that a kernel is launched with.
int blocks_of(const ir::Kernel& kernel);

}  // namespace fg::codegen
