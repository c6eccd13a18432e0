#pragma once

#include <optional>
#include <vector>

#include "codegen/frame.h"

namespace fg::codegen {

/// How a contraction is cut for the registers and the caches. The lanes run along the columns of
/// one factor, the panel. The other gives one scalar for each row and each step in depth.
struct ProductPlan {
  ir::ValueId product, panel, scalars;
  int row_axis = ir::none;
  std::vector<int> batch_axes;     // the panel varies along these
  std::vector<int> more_row_axes;  // and not along these, so it is packed once for all of them
  std::vector<int> depth_axes;     // outermost first

  int rows = 1, vectors = 1;  // of the register tile
  int64_t row_block = 0;      // rows that stay in the cache from one panel to the next; 0 for all
  int64_t depth_block = 0;    // of the outermost depth axis; 0 for all

  enum class Packing : uint8_t { off, copy, transpose };
  Packing packing = Packing::off;  // of the panel
  bool packs_scalars = false;
  int depth_a_lane = 1;  // 2 for bfloat16, where both factors are packed

  bool finishes_in_registers = false;   // the epilogue is unrolled over the tile
  int64_t finishing_step = 1;           // otherwise it takes every so many rows, in as many rounds
  std::vector<ir::ValueId> prefetched;  // accesses of the epilogue that will miss the caches
};

/// Nothing if the nest has no contraction, or its lanes do not suit a register tile.
std::optional<ProductPlan> plan_product(const FlatNest& nest, const Frame& frame);

}  // namespace fg::codegen
