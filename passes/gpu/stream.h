#pragma once

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::passes {

/// Does away with temporaries that are far larger than what they are made from, and are only ever
/// summed. Each sum over them becomes a loop, in which a block takes a tile of the results and
/// steps along the summed axes. Each step computes its tile of the temporaries anew in scratch,
/// unless a mask rules the whole tile out. Sums along the same axes share a loop where they can.
void stream_temporaries(ir::Module& module, const ir::Target& target);

}  // namespace fg::passes
