#pragma once

#include "passes/gpu/block_cost.h"
#include "passes/gpu/families.h"

namespace fg::passes {

/// Some of a family's sums, all along the same axes, with what they need of its other nests.
struct Stream {
  struct Part {
    int origin = 0;  // the nest that it is a part of
    ir::Nest nest;
    bool sums = false;
  };
  ir::AxisSet summed = 0;
  std::vector<Part> parts;
  std::set<ir::BufferId> buffers;  // of the family's, those that it computes
  int place = 0;                   // the nest before which it runs
  TileShape tile;                  // along the family's axes
};

/// Returns the stream's loop. Adds the epilogue of each sum to `epilogues`, under its origin.
ir::Loop form_stream_loop(ir::Module& module, const Family& family, const Stream& stream,
                          std::map<int, ir::Nest>& epilogues);

}  // namespace fg::passes
