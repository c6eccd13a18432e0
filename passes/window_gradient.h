#pragma once

#include "ir/builder.h"

namespace fg::passes {

/// The gradient of a window's operand: for each element, the sum of `gradient` over the windows
/// that hold it.
ir::NodeId window_gradient(ir::Builder& builder, const ir::Node& window, ir::NodeId gradient);

}  // namespace fg::passes
