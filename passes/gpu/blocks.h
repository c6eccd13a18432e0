#pragma once

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::passes {

/// Fuses nests in shared memory, and shares the work out among a GPU's blocks. Afterwards a kernel
/// is a list of shared loops that are independent, and so may run side by side. Each has a thread,
/// that is a block, for each trip. Only a lone scatter has more, which share out its rows by their
/// ids. A trip is a list of nests, which may end in one serial loop over more.
void map_to_blocks(ir::Module& module, const ir::Target& target, bool fuse);

/// Makes buffers row-major, with long rows padded so that each starts where a vector may.
void lay_out_rows(ir::Module& module);

}  // namespace fg::passes
