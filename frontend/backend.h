#pragma once

#include <memory>
#include <set>
#include <string>

#include "frontend/options.h"
#include "ir/graph.h"
#include "passes/pipeline.h"
#include "runtime/executable.h"

namespace fg {

/// What the options mean on this machine, or on the one that `triple` names.
passes::Settings settings_for(const CompileOptions& options, std::string_view triple = {});

/// Compiles a traced graph for the device that `options` name.
std::unique_ptr<runtime::Executable> make_executable(const ir::Graph& graph,
                                                     const runtime::Bindings& bindings,
                                                     const CompileOptions& options);

/// One rank's part of a step.
struct RankStep {
  std::unique_ptr<runtime::Executable> executable;
  std::set<std::string> split_states;  // of these it touches only its own rows
  int64_t exchanged_bytes = 0;         // in the collectives of one step
};

/// The same as `options.parallel` splits it among `bindings.ranks`. The states are bound whole.
RankStep make_rank_step(const ir::Graph& graph, runtime::Bindings bindings,
                        const CompileOptions& options);

/// The same for kernels, which need not have their layouts and offsets yet.
std::unique_ptr<runtime::Executable> make_executable(ir::Module module,
                                                     const runtime::Bindings& bindings,
                                                     const CompileOptions& options);

}  // namespace fg
