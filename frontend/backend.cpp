#include "frontend/backend.h"

#include "codegen/compile.h"
#include "codegen/targets.h"
#include "frontend/interpreted.h"
#include "ir/error.h"
#include "passes/autodiff.h"
#include "passes/layout/layout.h"
#include "passes/plan_memory.h"
#include "runtime/platform.h"

namespace fg {

passes::Settings settings_for(const CompileOptions& options, std::string_view triple) {
  constexpr int most_threads = 1024;
  if (options.threads < 0 || options.threads > most_threads) {
    fail("the number of threads must be from 1 to {}, not {}", most_threads, options.threads);
  }
  ir::Target target = codegen::make_target(options.target, triple);
  target.threads = options.threads == 0 ? runtime::usable_cores() : options.threads;
  if (options.adjust_target) options.adjust_target(target);
  return {target, options.fusion, options.threads == 0};
}

std::unique_ptr<runtime::Executable> make_executable(const ir::Graph& graph,
                                                     const runtime::Bindings& bindings,
                                                     const CompileOptions& options) {
  if (options.device == Device::interpreter)
    return make_interpreted(passes::autodiff(graph), bindings);
  const passes::Settings settings = settings_for(options);
  return codegen::compile(passes::plan(graph, settings), settings.target, bindings);
}

std::unique_ptr<runtime::Executable> make_executable(ir::Module module,
                                                     const runtime::Bindings& bindings,
                                                     const CompileOptions& options) {
  const ir::Target target = settings_for(options).target;
  passes::choose_layouts(module, target);
  passes::plan_memory(module);
  return codegen::compile(module, target, bindings);
}

}  // namespace fg
