#pragma once

#include <vector>

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::passes {

/// One load or write of a nest.
struct Touch {
  ir::BufferId buffer = ir::none;
  bool writes = false;
  bool scatters = false;
  bool is_factor = false;       // of a contraction
  ir::AxisSet axes = 0;         // along which its address varies
  double points = 0;            // of those axes
  double bytes = 0;             // over the whole nest
  std::vector<int> plain_axes;  // for each dimension, the axis that alone indexes it, or none

  /// The dimension that the axis alone indexes, or none.
  int dim_of(int axis) const;
  /// Whether the order of the two matters. Plain stores to one buffer are to different parts of it.
  bool conflicts_with(const Touch& other) const {
    return buffer == other.buffer && (writes != other.writes || scatters || other.scatters);
  }
};

/// What the grouping rules and the cost model need to know of a nest.
struct Footprint {
  std::vector<ir::Axis> axes;
  std::vector<Touch> touches;
  ir::AxisSet reduced = 0;
  ir::AxisSet masked = 0;  // axes whose positions are compared with one another
  double cycles = 0;       // of arithmetic
  double accumulator_bytes = 0;
  bool contracts = false;
  bool checks = false;
  bool is_collective = false;

  bool stands_alone() const { return checks || is_collective; }
};

Footprint footprint_of(const ir::Nest& nest, const ir::Module& module, const ir::Target& target);

/// Vector instructions for each point of a nest's inner loop, and for each of its epilogue.
struct Effort {
  double inner = 0, epilogue = 0;
};

Effort effort_of(const ir::Nest& nest);

}  // namespace fg::passes
