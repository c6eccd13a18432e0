#pragma once

#include "codegen/gpu/thread_block.h"
#include "codegen/gpu/warp_plan.h"

namespace fg::codegen {

/// Emits a contraction for the tensor cores, with the accuracy of f32 unless the target allows
/// bfloat16. At most one of its reduced axes may follow a loop.
void emit_block_product(Frame& frame, ThreadBlock& block, FlatNest nest, const WarpPlan& plan,
                        Value* may_write);

}  // namespace fg::codegen
