#pragma once

#include "ir/kernel.h"

namespace fg::passes {

/// Skips the blocks of an axis that a mask rules out. Where a condition on positions is known to
/// be constant, values that follow from it are too: sums gain nothing there, and what only they
/// read need not be computed. Each trip finds its live blocks by interval arithmetic.
///
/// A masked-out element never reaches a result, even if it is not finite.
void skip_masked_blocks(ir::Module& module);

}  // namespace fg::passes
