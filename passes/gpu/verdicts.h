#pragma once

#include <vector>

#include "passes/tile/footprint.h"

namespace fg::passes {

/// The statements' footprints, with one more buffer, of no bytes, that each check writes and each
/// nest that writes a state reads. Two must then keep their order only if their touches conflict.
/// A loop has the touches of its nests, and nothing else.
std::vector<Footprint> footprints_with_verdicts(const ir::Module& module,
                                                const ir::Block& statements,
                                                const ir::Target& target);

bool writes_state(const ir::Instruction& instruction, const ir::Module& module);

}  // namespace fg::passes
