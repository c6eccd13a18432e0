// The cost model for GPUs, in cycles. A multiprocessor's blocks take turns at its arithmetic and
// its loads, but wait for memory at the same time.
#pragma once

#include <functional>
#include <vector>

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::passes {

/// From the end of one kernel to the first results of the next.
constexpr double launch_cycles = 3000;

/// What it adds to move bytes that the cache does not hold.
double cycles_past_cache(double bytes, const ir::Target& target);

/// A length for each axis of a nest.
using TileShape = std::vector<int64_t>;

/// Visits the tile, and then each that comes of halving these axes from the outermost in.
void for_smaller_tiles(TileShape tile, ir::AxisSet axes,
                       const std::function<void(const TileShape&)>& visit);

struct BlockCost {
  double busy = 0, waiting = 0;

  BlockCost& operator+=(const BlockCost& other);
  /// For a kernel of this many blocks, after its launch.
  double cycles(double blocks, const ir::Target& target) const;
};

/// Prices one block's work on a tile of a nest.
class NestCost {
 public:
  explicit NestCost(const ir::Nest& nest);

  TileShape whole() const { return sizes_; }
  /// `is_near` tells the buffers that the block would find in its scratch.
  BlockCost of(const TileShape& tile, const std::function<bool(ir::BufferId)>& is_near = {}) const;

  struct Alone {
    TileShape tile;
    double cycles = 0;
  };
  /// The best tile for a kernel that holds nothing else.
  Alone alone(const ir::Target& target) const;

 private:
  struct Access {
    ir::BufferId buffer;
    ir::AxisSet axes;
    int contiguous_axis;
    bool is_load, is_factor;
  };

  BlockCost of_product(const TileShape& tile, double factor_bytes) const;

  TileShape sizes_;
  ir::AxisSet parallel_, kept_, reduced_;
  ir::AxisSet rows_ = 0, columns_ = 0;  // along which only one factor of a contraction varies
  ir::AxisSet adjacent_ = 0;            // along which the elements of its largest access are
  double inner_ = 0, epilogue_ = 0;     // instructions for each point
  std::vector<Access> accesses_;
};

}  // namespace fg::passes
