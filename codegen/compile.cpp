#include "codegen/compile.h"

#include <algorithm>

#include "codegen/emit_kernel.h"
#include "codegen/gpu/emit_launch.h"
#include "codegen/jit.h"
#include "codegen/routines.h"
#include "codegen/targets.h"
#include "codegen/translate.h"
#include "ir/error.h"
#include "runtime/checked_runner.h"
#include "runtime/platform.h"
#include "runtime/step_runner.h"

namespace fg::codegen {
namespace {

using Space = ir::Buffer::Space;

struct Object {
  std::string bytes;
  int64_t workspace_bytes = 0;
};

std::vector<Object> compile_routines(const std::vector<Routine>& routines, const ir::Target& target,
                                     Form form) {
  std::vector<Object> objects(routines.size());
  translate_on_all_cores(
      routines.size(), target, form,
      [&](size_t i, llvm::Module& module) {
        objects[i].workspace_bytes =
            emit_kernel(module, routines[i].name, routines[i].kernel, target);
      },
      [&](size_t i, std::string bytes) { objects[i].bytes = std::move(bytes); });
  return objects;
}

void check_that_it_fits(const ir::Module& module) {
  const double needed = module.bytes(Space::temporary) +
                        module.threads * static_cast<double>(module.bytes(Space::scratch));
  const auto usable = static_cast<double>(runtime::usable_memory());
  if (needed > usable) {
    fail(
        "one step needs {:.1f} GB for its intermediate results, but this process may use {:.1f} GB",
        needed / 1e9, usable / 1e9);
  }
}

/// For each buffer. Adds the memory that the temporaries need to `step`.
std::vector<std::byte*> find_addresses(const ir::Module& module, const runtime::Bindings& bindings,
                                       bool checked, runtime::Step& step) {
  if (!checked) step.temporaries.emplace_back(module.bytes(Space::temporary));
  const auto address_of = [&](const ir::Buffer& buffer) -> std::byte* {
    if (buffer.is_external()) return memory_of(buffer, bindings).data();
    if (buffer.space == Space::scratch) return nullptr;  // each thread finds its own
    if (!checked) return step.temporaries[0].data() + buffer.offset;
    return step.temporaries.emplace_back(runtime::Memory::guarded(buffer.bytes())).data();
  };
  std::vector<std::byte*> addresses(module.buffers.size());
  std::ranges::transform(module.buffers, addresses.begin(), address_of);
  return addresses;
}

std::function<void()> bind_collective(ir::Op op, const ir::Type& type, std::byte* data,
                                      const std::shared_ptr<runtime::Ranks>& ranks) {
  using enum runtime::Ranks::Element;
  using enum runtime::Ranks::Combine;
  if (!ranks) fail("a step with an {} needs ranks to run on", info(op).name);
  const auto element = type.dtype == ir::DType::f32   ? f32
                       : type.dtype == ir::DType::i64 ? i64
                       : type.dtype == ir::DType::u32 ? u32
                                                      : i32;
  const std::span<std::byte> bytes(data, type.bytes());
  return [=] { ranks->combine(op == ir::Op::all_sum ? sum : maximum, element, bytes); };
}

std::string listing(const ir::Module& module, const ir::Target& target, Form form) {
  return translate(target, form, [&](llvm::Module& all) {
    for (const auto& [name, kernel] : find_routines(module, target.is_gpu()).routines) {
      if (target.is_gpu()) {
        emit_launch(all, name, kernel, target);
      } else {
        emit_kernel(all, name, kernel, target);
      }
    }
  });
}

}  // namespace

std::unique_ptr<runtime::Executable> compile(const ir::Module& module, const ir::Target& target,
                                             const runtime::Bindings& bindings, bool checked) {
  if (!runs_here(target)) fail("this processor cannot run code for {}", target.cpu);
  check_that_it_fits(module);
  const auto [routines, calls] = find_routines(module);
  const std::vector<Object> objects =
      compile_routines(routines, target, checked ? Form::hasty_object : Form::object);

  const auto jit = std::make_shared<Jit>();
  runtime::Step step{.threads = module.threads, .code = jit};
  int64_t workspace_bytes = 0;
  std::vector<runtime::KernelFunction> functions;
  for (size_t i = 0; i < routines.size(); ++i) {
    functions.push_back(
        reinterpret_cast<runtime::KernelFunction>(jit->link(objects[i].bytes, routines[i].name)));
    workspace_bytes = std::max(workspace_bytes, objects[i].workspace_bytes);
  }
  const auto allocate = [&](size_t bytes) {
    return checked ? runtime::Memory::guarded(bytes) : runtime::Memory(bytes);
  };
  for (int thread = 0; thread < module.threads; ++thread) {
    step.scratch.push_back(allocate(module.bytes(Space::scratch)));
    step.workspace.push_back(allocate(workspace_bytes));
  }
  const std::vector<std::byte*> addresses = find_addresses(module, bindings, checked, step);
  for (const auto& [routine, arguments] : calls) {
    const ir::Block& body = routines[routine].kernel.kernels[0].body;
    runtime::KernelCall& call = step.calls.emplace_back(
        runtime::KernelCall{functions[routine], {}, ir::is_threaded(body), ir::has_check(body)});
    for (const auto& [id, offset] : arguments) call.buffers.push_back(addresses[id] + offset);
    if (const ir::Collective* collective = as_collective(routines[routine].kernel.kernels[0])) {
      call.collective = bind_collective(collective->op, module.buffers[arguments[0].buffer].type,
                                        call.buffers[0], bindings.ranks);
    }
  }
  if (checked) return std::make_unique<runtime::CheckedRunner>(std::move(step), bindings);
  return std::make_unique<runtime::StepRunner>(std::move(step));
}

std::string llvm_ir(const ir::Module& module, const ir::Target& target) {
  return listing(module, target, Form::llvm);
}

std::string assembly(const ir::Module& module, const ir::Target& target) {
  return listing(module, target, Form::assembly);
}

}  // namespace fg::codegen
