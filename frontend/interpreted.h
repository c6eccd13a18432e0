#pragma once

#include <memory>

#include "ir/graph.h"
#include "runtime/executable.h"

namespace fg {

/// Runs `graph` as it is, in the float64 interpreter. It has no kernels to profile.
std::unique_ptr<runtime::Executable> make_interpreted(ir::Graph graph, runtime::Bindings bindings);

}  // namespace fg
