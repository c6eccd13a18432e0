// From a planned kernel module to running code. LLVM does not show beyond this folder.
#pragma once

#include <memory>
#include <string>

#include "ir/kernel.h"
#include "ir/target.h"
#include "runtime/executable.h"

namespace fg::codegen {

/// Compiles the kernels, or finds them in the cache, and binds them to memory. If `checked`, no
/// temporaries share theirs, and a `runtime::CheckedRunner` watches it. LLVM then hurries, too.
std::unique_ptr<runtime::Executable> compile(const ir::Module& module, const ir::Target& target,
                                             const runtime::Bindings& bindings,
                                             bool checked = false);

/// The text of each distinct kernel.
std::string llvm_ir(const ir::Module& module, const ir::Target& target);
std::string assembly(const ir::Module& module, const ir::Target& target);

}  // namespace fg::codegen
