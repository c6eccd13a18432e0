#pragma once

#include <span>
#include <vector>

#include "passes/tile/footprint.h"

namespace fg::passes {

/// The nests' footprints, with one more buffer, of no bytes, that each check writes and each nest
/// that writes a state reads. Two nests must then keep their order only if their touches conflict.
std::vector<Footprint> footprints_with_verdicts(const ir::Module& module,
                                                std::span<const ir::Nest> nests,
                                                const ir::Target& target);

bool writes_state(const ir::Instruction& instruction, const ir::Module& module);

}  // namespace fg::passes
