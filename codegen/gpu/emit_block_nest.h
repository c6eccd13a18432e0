#pragma once

#include "codegen/gpu/thread_block.h"

namespace fg::codegen {

/// Emits one thread's part of a nest. Every thread of the block must enter it. A scatter is shared
/// out among `blocks` consecutive blocks. Unless it `may_write`, the nest has no effect.
void emit_block_nest(Frame& frame, ThreadBlock& block, const ir::Nest& nest, int blocks,
                     Value* may_write);

}  // namespace fg::codegen
