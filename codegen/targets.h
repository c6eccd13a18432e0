#pragma once

#include <string_view>

#include "ir/target.h"

namespace fg::codegen {

/// The instruction set `native`, `avx512`, `avx2` or `generic` (128-bit vectors), with this
/// machine's caches and one thread. `triple` is for another machine; empty means this one.
ir::Target make_target(std::string_view name, std::string_view triple = {});

/// Whether the target is this machine's, and has an instruction for bfloat16 products.
bool has_bfloat16(const ir::Target& target);

bool runs_here(const ir::Target& target);

/// What kernels use beyond the target's level, as LLVM lists it.
std::string extra_features(const ir::Target& target);

}  // namespace fg::codegen
