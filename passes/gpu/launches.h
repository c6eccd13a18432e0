#pragma once

#include "passes/gpu/tasks.h"

namespace fg::passes {

/// Sorts tasks into launches. Those of one launch are independent, and the longest come first.
std::vector<std::vector<const Task*>> sort_into_launches(const ir::Module& module,
                                                         std::span<const Task> tasks,
                                                         std::span<const Footprint> footprints);

}  // namespace fg::passes
