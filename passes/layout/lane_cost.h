#pragma once

#include <span>
#include <vector>

#include "ir/kernel.h"
#include "ir/target.h"
#include "passes/tile/footprint.h"

namespace fg::passes {

/// Estimates a nest's cycles for each choice of the axis in the lanes.
class LaneCost {
 public:
  explicit LaneCost(const ir::Nest& nest);

  double cycles(int axis, std::span<const ir::Buffer> buffers, const ir::Target& target) const;

 private:
  int64_t stride(ir::ValueId access, int axis, std::span<const ir::Buffer> buffers) const;
  int64_t run_length(int axis, std::span<const ir::Buffer> buffers) const;
  double strided_element(ir::ValueId access, int axis, bool may_transpose,
                         std::span<const ir::Buffer> buffers, const ir::Target& target) const;
  double waiting(int axis, double vectors, std::span<const ir::Buffer> buffers) const;
  bool interleaves_tiles(ir::ValueId access, std::span<const ir::Buffer> buffers) const;
  double factor_cycles(ir::ValueId factor, int axis, std::span<const ir::Buffer> buffers,
                       const ir::Target& target) const;

  const ir::Nest& nest_;
  std::vector<ir::AxisSet> variation_;
  std::vector<ir::ValueId> accesses_, factors_;
  Effort effort_;
};

}  // namespace fg::passes
