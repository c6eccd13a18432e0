#include "codegen/gpu/compile_for_gpu.h"

#include <set>

#include "codegen/gpu/emit_launch.h"
#include "codegen/routines.h"
#include "codegen/translate.h"
#include "ir/error.h"
#include "runtime/gpu/gpu_mirror.h"
#include "runtime/gpu/gpu_runner.h"

namespace fg::codegen {
namespace {

std::vector<runtime::GpuKernel> load_routines(const std::vector<Routine>& routines,
                                              const ir::Target& target, runtime::Gpu& gpu) {
  std::vector<runtime::GpuCode> codes(routines.size());
  std::vector<runtime::GpuKernel> kernels(routines.size());
  translate_on_all_cores(
      routines.size(), target, gpu.properties().takes_ptx ? Form::assembly : Form::llvm,
      [&](size_t i, llvm::Module& module) {
        codes[i] = emit_launch(module, routines[i].name, routines[i].kernel, target);
      },
      [&](size_t i, std::string text) {
        codes[i].text = std::move(text);
        kernels[i] = gpu.load(codes[i]);
      });
  return kernels;
}

/// The device's address of each buffer. Notes in `step` which memories must be moved.
std::vector<std::byte*> bind_on_gpu(const ir::Module& module, const runtime::Bindings& bindings,
                                    runtime::GpuStep& step) {
  using Space = ir::Buffer::Space;
  std::set<ir::BufferId> written;
  for (const ir::Kernel& kernel : module.kernels) {
    ir::for_each_nest(kernel.body, [&](const ir::Nest& nest) {
      for (const ir::Instruction& access : nest.body) {
        if (access.writes()) written.insert(access.buffer);
      }
    });
  }
  std::vector<std::byte*> addresses;
  for (const ir::Buffer& buffer : module.buffers) {
    if (!buffer.is_external()) {
      addresses.push_back(buffer.space == Space::scratch ? nullptr
                                                         : step.temporaries.get() + buffer.offset);
      continue;
    }
    const runtime::Memory& memory = memory_of(buffer, bindings);
    (buffer.space == Space::output ? step.outputs : step.read).push_back(memory);
    if (buffer.space == Space::state && written.contains(static_cast<int>(addresses.size())))
      step.written.push_back(memory);
    addresses.push_back(runtime::GpuMirror::of(memory, step.gpu).address());
  }
  return addresses;
}

}  // namespace

ir::Target gpu_target(const runtime::Gpu::Properties& card) {
  return {.triple = "nvptx64-nvidia-cuda",
          .cpu = card.architecture >= 90 ? "sm_90" : "sm_80",
          .lanes = ir::warp_threads,
          .l1 = 40 << 10,  // with a product's sums, two blocks fit a multiprocessor
          .l2 = 16 << 20,
          .threads = card.multiprocessors};
}

ir::Target gpu_target(std::string_view name) {
  if (name == "sm_80") return gpu_target({80, 108});
  if (name == "sm_90") return gpu_target({90, 132});
  fail("there is no target '{}' for cuda; there are native, sm_80 and sm_90", name);
}

std::unique_ptr<runtime::Executable> compile_for_gpu(const ir::Module& module,
                                                     const ir::Target& target,
                                                     const runtime::Bindings& bindings,
                                                     const std::shared_ptr<runtime::Gpu>& gpu) {
  if (target.cpu > gpu_target(gpu->properties()).cpu)
    fail("this GPU cannot run code for {}", target.cpu);
  runtime::GpuStep step{gpu};
  step.temporaries =
      gpu->allocate(module.bytes(ir::Buffer::Space::temporary) + runtime::widest_load);
  const std::vector<std::byte*> addresses = bind_on_gpu(module, bindings, step);
  const auto [routines, calls] = find_routines(module, /*for_gpu=*/true);
  const std::vector<runtime::GpuKernel> kernels = load_routines(routines, target, *gpu);
  for (const auto& [routine, arguments] : calls) {
    runtime::Launch& launch = step.launches.emplace_back(
        runtime::Launch{kernels[routine], blocks_of(routines[routine].kernel.kernels[0])});
    for (const Argument& argument : arguments) {
      if (addresses[argument.buffer]) launch.arguments.push_back(addresses[argument.buffer]);
    }
  }
  return std::make_unique<runtime::GpuRunner>(std::move(step));
}

}  // namespace fg::codegen
