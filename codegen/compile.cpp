#include "codegen/compile.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "codegen/backend.h"
#include "codegen/emit_kernel.h"
#include "codegen/jit.h"
#include "codegen/object_cache.h"
#include "codegen/routines.h"
#include "codegen/targets.h"
#include "ir/error.h"
#include "runtime/platform.h"
#include "runtime/step_runner.h"

namespace fg::codegen {
namespace {

using Space = ir::Buffer::Space;

struct Object {
  std::string bytes;
  int64_t workspace_bytes = 0;
};

/// The key is the LLVM IR itself, so no change to the emitter can meet a stale entry.
Object compile_routine(const Routine& routine, const ir::Target& target, const Backend& backend,
                       ObjectCache& cache) {
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = backend.new_module(context);
  const int64_t workspace_bytes = emit_kernel(*module, routine.name, routine.kernel, target);
  std::string source = backend.identity();
  llvm::raw_string_ostream stream(source);
  llvm::WriteBitcodeToFile(*module, stream);
  const std::string key = digest(source);
  std::optional<std::string> object = cache.find(key);
  if (!object) {
    Backend::optimize(*module);
    object = backend.object(*module);
    cache.add(key, *object);
  }
  return {std::move(*object), workspace_bytes};
}

std::vector<Object> compile_on_all_cores(const std::vector<Routine>& routines,
                                         const ir::Target& target) {
  std::vector<Object> objects(routines.size());
  ObjectCache cache;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    const Backend backend(target);
    for (size_t i = next++; i < routines.size(); i = next++) {
      objects[i] = compile_routine(routines[i], target, backend, cache);
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<size_t>(runtime::usable_cores(), routines.size())) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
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

std::byte* address_of(const ir::Buffer& buffer, const runtime::Bindings& bindings,
                      const runtime::Memory& temporaries) {
  switch (buffer.space) {
    case Space::input: return bindings.inputs.at(buffer.name).data();
    case Space::state: return bindings.states.at(buffer.name).data();
    case Space::output: return bindings.outputs.at(buffer.name).data();
    case Space::temporary: return temporaries.data() + buffer.offset;
    case Space::scratch: break;  // each thread finds its own
  }
  return nullptr;
}

std::string listing(const ir::Module& module, const ir::Target& target, bool as_assembly) {
  const Backend backend(target);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> all = backend.new_module(context);
  for (const Routine& routine : find_routines(module).routines) {
    emit_kernel(*all, routine.name, routine.kernel, target);
  }
  Backend::optimize(*all);
  if (as_assembly) return backend.assembly(*all);
  std::string text;
  llvm::raw_string_ostream(text) << *all;
  return text;
}

}  // namespace

std::unique_ptr<runtime::Executable> compile(const ir::Module& module, const ir::Target& target,
                                             const runtime::Bindings& bindings) {
  if (!runs_here(target)) fail("this processor cannot run code for {}", target.cpu);
  check_that_it_fits(module);
  const auto [routines, calls] = find_routines(module);
  const std::vector<Object> objects = compile_on_all_cores(routines, target);

  const auto jit = std::make_shared<Jit>();
  runtime::Step step{.threads = module.threads,
                     .scratch_bytes = static_cast<size_t>(module.bytes(Space::scratch)),
                     .temporaries = runtime::Memory(module.bytes(Space::temporary)),
                     .code = jit};
  std::vector<runtime::KernelFunction> functions;
  for (size_t i = 0; i < routines.size(); ++i) {
    functions.push_back(
        reinterpret_cast<runtime::KernelFunction>(jit->link(objects[i].bytes, routines[i].name)));
    step.workspace_bytes = std::max<size_t>(step.workspace_bytes, objects[i].workspace_bytes);
  }
  for (const auto& [routine, arguments] : calls) {
    const ir::Block& body = routines[routine].kernel.kernels[0].body;
    runtime::KernelCall& call = step.calls.emplace_back(
        runtime::KernelCall{functions[routine], {}, ir::is_threaded(body), ir::has_check(body)});
    for (const ir::BufferId id : arguments) {
      call.buffers.push_back(address_of(module.buffers[id], bindings, step.temporaries));
    }
  }
  return std::make_unique<runtime::StepRunner>(std::move(step));
}

std::string llvm_ir(const ir::Module& module, const ir::Target& target) {
  return listing(module, target, false);
}

std::string assembly(const ir::Module& module, const ir::Target& target) {
  return listing(module, target, true);
}

}  // namespace fg::codegen
