#include "frontend/backend.h"

#include "codegen/compile.h"
#include "codegen/gpu/compile_for_gpu.h"
#include "codegen/targets.h"
#include "frontend/interpreted.h"
#include "ir/error.h"
#include "passes/autodiff.h"
#include "passes/layout/layout.h"
#include "passes/plan_memory.h"
#include "runtime/platform.h"

namespace fg {
namespace {

std::shared_ptr<runtime::Gpu> gpu_for(const CompileOptions& options) {
  return options.gpu ? options.gpu : runtime::cuda_card();
}

/// The runtime's errors are the user's to mend.
template <class Action>
auto with_gpu_errors(const Action& action) {
  try {
    return action();
  } catch (const runtime::GpuError& error) {
    throw Error(error.what());
  }
}

/// A target that is named needs no card, so any machine can inspect its code.
ir::Target gpu_target_for(const CompileOptions& options) {
  if (options.target != "native") return codegen::gpu_target(options.target);
  return with_gpu_errors([&] { return codegen::gpu_target(gpu_for(options)->properties()); });
}

}  // namespace

passes::Settings settings_for(const CompileOptions& options, std::string_view triple) {
  if (options.device == Device::cuda) {
    ir::Target target = gpu_target_for(options);
    target.bfloat16 = options.precision == Precision::bf16;
    if (options.adjust_target) options.adjust_target(target);
    return {target, options.fusion};
  }
  constexpr int most_threads = 1024;
  if (options.threads < 0 || options.threads > most_threads) {
    fail("the number of threads must be from 1 to {}, not {}", most_threads, options.threads);
  }
  ir::Target target = codegen::make_target(options.target, triple);
  target.threads = options.threads == 0 ? runtime::usable_cores() : options.threads;
  target.bfloat16 = options.precision == Precision::bf16 && options.target == "native" &&
                    codegen::has_bfloat16(target);
  if (options.adjust_target) options.adjust_target(target);
  return {target, options.fusion, options.threads == 0};
}

std::unique_ptr<runtime::Executable> make_executable(const ir::Graph& graph,
                                                     const runtime::Bindings& bindings,
                                                     const CompileOptions& options) {
  if (options.device == Device::interpreter)
    return make_interpreted(passes::autodiff(graph), bindings);
  const passes::Settings settings = settings_for(options);
  const ir::Module module = passes::plan(graph, settings);
  if (options.device == Device::cpu)
    return codegen::compile(module, settings.target, bindings, options.checked);
  return with_gpu_errors([&] {
    return codegen::compile_for_gpu(module, settings.target, bindings, gpu_for(options));
  });
}

RankStep make_rank_step(const ir::Graph& graph, runtime::Bindings bindings,
                        const CompileOptions& options) {
  if (options.device != Device::cpu) fail("only the device cpu can split a step among ranks");
  passes::Settings settings = settings_for(options);
  settings.partition = {options.parallel, bindings.ranks->rank(), bindings.ranks->count()};
  const ir::Module module = passes::plan(graph, settings);

  std::map<std::string, int64_t> kept_bytes;
  for (const ir::Buffer& buffer : module.buffers) {
    if (buffer.space == ir::Buffer::Space::state) kept_bytes[buffer.name] = buffer.bytes();
  }
  RankStep step;
  for (const ir::Node& node : graph.nodes) {
    const auto kept = node.op == ir::Op::state ? kept_bytes.find(node.text) : kept_bytes.end();
    if (kept == kept_bytes.end() || kept->second == node.type.bytes()) continue;
    const int64_t rows = node.type.shape[0];
    runtime::Memory& memory = bindings.states.at(node.text);
    memory =
        memory.from(settings.partition.computed_share_of(rows).first * (node.type.bytes() / rows));
    step.split_states.insert(node.text);
  }
  for (const ir::Kernel& kernel : module.kernels) {
    const ir::Collective* collective = as_collective(kernel);
    if (collective) step.exchanged_bytes += module.buffers[collective->buffer].bytes();
  }
  step.executable = codegen::compile(module, settings.target, bindings);
  return step;
}

std::unique_ptr<runtime::Executable> make_executable(ir::Module module,
                                                     const runtime::Bindings& bindings,
                                                     const CompileOptions& options) {
  if (options.device == Device::cuda) fail("kernels that are given as such run on the CPU only");
  const ir::Target target = settings_for(options).target;
  passes::choose_layouts(module, target);
  passes::plan_memory(module);
  return codegen::compile(module, target, bindings, options.checked);
}

}  // namespace fg
