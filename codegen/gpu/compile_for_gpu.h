#pragma once

#include <memory>
#include <string_view>

#include "ir/kernel.h"
#include "ir/target.h"
#include "runtime/executable.h"
#include "runtime/gpu/gpu.h"

namespace fg::codegen {

/// Cards newer than the newest architecture that is known take its code.
ir::Target gpu_target(const runtime::Gpu::Properties& card);
/// `sm_80` or `sm_90`, as the A100 and the H100 have them.
ir::Target gpu_target(std::string_view name);

/// Compiles kernels that are mapped to blocks, or finds them in the cache, and binds them to copies
/// of their memory on the GPU.
std::unique_ptr<runtime::Executable> compile_for_gpu(const ir::Module& module,
                                                     const ir::Target& target,
                                                     const runtime::Bindings& bindings,
                                                     const std::shared_ptr<runtime::Gpu>& gpu);

}  // namespace fg::codegen
