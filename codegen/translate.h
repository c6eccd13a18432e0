#pragma once

#include <llvm/IR/Module.h>

#include <string>

#include "ir/target.h"

namespace fg::codegen {

/// A hasty object takes less time to make, and more to run.
enum class Form : uint8_t { object, assembly, llvm, hasty_object };

/// For each of `count` routines, on any core: lets `emit` fill a module, optimizes and translates
/// that or finds the result in the cache, and hands it to `take`.
void translate_on_all_cores(size_t count, const ir::Target& target, Form form,
                            llvm::function_ref<void(size_t, llvm::Module&)> emit,
                            llvm::function_ref<void(size_t, std::string)> take);

/// One module with whatever `emit` adds, past the cache.
std::string translate(const ir::Target& target, Form form,
                      llvm::function_ref<void(llvm::Module&)> emit);

}  // namespace fg::codegen
