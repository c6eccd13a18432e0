#pragma once

#include <cstdint>

#include "ir/graph.h"

namespace fg::testing {

struct RandomProgramOptions {
  /// Roughly the most elements in one tensor. With 0 the seed decides, and a few are large.
  int64_t elements = 0;
  /// Always take gradients, where by default the seed decides.
  bool gradients = false;
};

/// A random program written in the DSL, before any pass. It is well conditioned on the inputs that
/// `compare_with_interpreter` draws: float32 and float64 take the same branches and stay close.
ir::Graph random_program(uint64_t seed, const RandomProgramOptions& options = {});

}  // namespace fg::testing
