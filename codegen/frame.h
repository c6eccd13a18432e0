#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include "codegen/builder.h"
#include "codegen/flat_nest.h"
#include "ir/target.h"

namespace fg::codegen {

/// The lengths, at most `chunk`, of the pieces that runs of these lengths are cut into.
std::set<int64_t> pieces_of(const std::set<int64_t>& runs, int64_t chunk);

/// What the code of a nest can see of the kernel around it.
struct Frame {
  /// The current tile of a loop axis.
  struct Tile {
    Value *start, *length;
    std::set<int64_t> lengths;  // all that it can have
  };

  Builder& b;
  const ir::Target& target;
  std::span<const ir::Buffer> buffers;
  std::vector<Value*> addresses;  // of the buffers
  Value* worker = nullptr;        // a runtime::Worker
  Value* thread = nullptr;
  std::vector<Tile> tiles;
  int64_t workspace_bytes = 0;       // the most that a nest has asked for
  bool vectors_are_aligned = false;  // each to its own size
  std::function<void(Value* id, int64_t bound)> note_fault;

  Value* worker_field(size_t offset) const;
  /// This thread's room for packed panels and partial sums, for the length of one nest.
  Value* workspace(int64_t bytes);

  Value* length(ir::Extent extent, int64_t scale = 1) const;
  std::set<int64_t> lengths(ir::Extent extent, int64_t scale = 1) const;

  Value* trips_of(const ir::LoopAxis& axis) const;
  Value* trips_of(const ir::Loop& loop) const;
  /// Takes `body` with the tiles of one trip of a loop added, unless the loop's flags rule it out.
  void take_trip(const ir::Loop& loop, Value* trip, Builder::Body body);

  /// Takes `body(begin, end)` for each run of positions that an axis visits.
  void for_runs(const FlatNest& nest, int axis,
                llvm::function_ref<void(Value*, Value*)> body) const;
  std::set<int64_t> piece_lengths(const FlatNest& nest, int axis, int64_t chunk) const;
};

}  // namespace fg::codegen
