#pragma once

#include <span>
#include <vector>

#include "passes/tile/survey.h"

namespace fg::passes {

/// Numbers the nests so that equal runs of numbers, up to `reach` long, are runs of nests that
/// group alike and at the same cost, as those of equal layers do.
std::vector<int> number_patterns(std::span<const Footprint> nests, std::span<const BufferUse> uses,
                                 int reach);

}  // namespace fg::passes
