#pragma once

#include <span>
#include <vector>

#include "ir/kernel.h"

namespace fg::codegen {

/// A nest as memory sees it. Each index is one offset in elements, axes of size one are gone, and
/// axes that continue one another in every buffer are one.
struct FlatNest : ir::Nest {
  std::vector<int64_t> scales;  // an axis that follows a loop is this many times its tile's length
  std::vector<ir::AxisSet> varies;

  int64_t stride(ir::ValueId access, int axis) const {
    return body[access].index[0].coefficient(ir::Variable::axis(axis));
  }
  bool varies_along(ir::ValueId value, int axis) const {
    return axis != ir::none && (varies[value] & ir::axis_bit(axis));
  }
  /// Whether a loaded id makes the address jump along the axis.
  bool jumps_along(ir::ValueId access, int axis) const;
  bool is_contiguous(ir::ValueId access, int axis) const {
    return stride(access, axis) == 1 && !jumps_along(access, axis);
  }

  /// The axes of a set in the order of their loops: ordered ones, then by falling stride.
  std::vector<int> loop_order(ir::AxisSet set) const;

  /// The writes and checks that happen at every point of the reduced axes, or else the others.
  std::vector<ir::ValueId> effects(bool inner) const;
};

FlatNest flatten(const ir::Nest& nest, std::span<const ir::Buffer> buffers);

}  // namespace fg::codegen
