#pragma once

#include <functional>
#include <vector>

#include "passes/tile/footprint.h"

namespace fg::passes {

/// Gives each of some steps, known by their touches, a level above those of the earlier steps that
/// it conflicts with. That is the lowest such level, or if it `waits` the highest that delays none.
std::vector<int> find_levels(const std::vector<std::vector<Touch>>& steps,
                             const std::function<bool(size_t)>& waits);

}  // namespace fg::passes
