#pragma once

#include <span>
#include <vector>

#include "passes/tile/footprint.h"

namespace fg::passes {

/// What the whole step does with one buffer.
struct BufferUse {
  int touches = 0;
  bool outlives_step = false;
  /// The dimension by which threads are expected to own it: the one that leaves the least to cross
  /// between cores, if every nest that touches the buffer is shared out along it.
  int home = 0;
};

std::vector<BufferUse> survey_buffers(const ir::Module& module, std::span<const Footprint> nests);

}  // namespace fg::passes
