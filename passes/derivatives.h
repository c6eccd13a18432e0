#pragma once

#include "ir/builder.h"

namespace fg::passes {

/// Emits one op's share of an operand's gradient, given `gradient`, that of the op's `result`.
/// `start` is where the operand begins in a concat.
ir::NodeId operand_gradient(ir::Builder& builder, ir::NodeId result, ir::NodeId gradient,
                            size_t operand, int64_t start);

}  // namespace fg::passes
