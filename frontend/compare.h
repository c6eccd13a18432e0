#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "frontend/options.h"
#include "passes/pipeline.h"
#include "runtime/executable.h"

namespace fg {

struct CompareOptions {
  uint64_t seed = 0;
  int steps = 2;
  /// The error allowed in a float, as a share of the largest magnitude in its tensor, or of 1.
  double tolerance = 2e-4;
  /// The reference's gradients come from central differences if those compute no more elements
  /// than this, and otherwise from autodiff.
  double difference_budget = 3e7;
};

/// Runs `candidate` as `options` say, and `reference` in the interpreter, on the same seeded inputs
/// and states. Describes the first output or state that differs. The two may be the same graph.
std::optional<std::string> compare_with_interpreter(const ir::Graph& reference,
                                                    const passes::Stage& candidate,
                                                    const CompileOptions& options,
                                                    const CompareOptions& how = {});

/// The same, for a step that is run some other way.
using Bind = std::function<std::unique_ptr<runtime::Executable>(const runtime::Bindings&)>;
std::optional<std::string> compare_with_interpreter(const ir::Graph& reference, const Bind& bind,
                                                    const CompareOptions& how = {});

}  // namespace fg
