#pragma once

#include <array>
#include <optional>

#include "codegen/flat_nest.h"

namespace fg::codegen {

/// How a block's warps share a contraction on the tensor cores.
struct WarpPlan {
  static constexpr int group = 8;   // rows of a factor, of which each thread of a warp holds one
  static constexpr int chunk = 16;  // steps in depth, of which each thread holds four

  /// One factor, and the axes that the other does not vary along: its rows.
  struct Side {
    ir::ValueId factor = ir::none;
    ir::AxisSet axes = 0;
    int groups = 1;  // that a warp takes; even for the first side
    int warps = 1;

    int rows() const { return group * groups * warps; }  // of the block, in one pass
  };

  std::array<Side, 2> sides;
  int depth_warps = 1;  // that share each sum
  int stage = 1;        // chunks that a warp loads while it multiplies as many others

  /// Whether it takes more than half of the registers that a thread may have.
  bool is_wide() const { return sides[0].groups + sides[1].groups >= 6; }
  int warps() const { return sides[0].warps * sides[1].warps * depth_warps; }
};

/// Nothing if the nest is no product of matrices, or a very small one.
std::optional<WarpPlan> plan_warps(const FlatNest& nest);

}  // namespace fg::codegen
