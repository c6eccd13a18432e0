#pragma once

#include "codegen/gpu/thread_block.h"

namespace fg::codegen {

/// Emits a nest with ordered axes and no reduction, for `blocks` consecutive blocks to share. Each
/// element is written by one thread, which takes its points in order.
void emit_block_scatter(Frame& frame, ThreadBlock& block, const FlatNest& nest, int blocks,
                        Value* may_write);

}  // namespace fg::codegen
