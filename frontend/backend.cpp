#include "frontend/backend.h"

#include "frontend/interpreted.h"
#include "passes/autodiff.h"

namespace fg {

std::unique_ptr<runtime::Executable> make_executable(const ir::Graph& graph,
                                                     const runtime::Bindings& bindings,
                                                     const CompileOptions& /*options*/) {
  return make_interpreted(passes::autodiff(graph), bindings);
}

}  // namespace fg
