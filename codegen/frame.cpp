#include "codegen/frame.h"

#include <algorithm>

#include "runtime/worker.h"

namespace fg::codegen {

using ir::none;

std::set<int64_t> pieces_of(const std::set<int64_t>& runs, int64_t chunk) {
  std::set<int64_t> pieces;
  for (const int64_t run : runs) pieces.insert({run >= chunk ? chunk : 0, run % chunk});
  pieces.erase(0);
  return pieces;
}

Value* Frame::worker_field(size_t offset) const {
  return b.CreateConstGEP1_64(b.getInt8Ty(), worker, offset);
}

Value* Frame::workspace(int64_t bytes) {
  workspace_bytes = std::max(workspace_bytes, bytes);
  return b.CreateLoad(b.getPtrTy(), worker_field(offsetof(runtime::Worker, workspace)));
}

Value* Frame::length(ir::Extent extent, int64_t scale) const {
  return extent.loop == none ? b.count(extent.size) : b.times(tiles[extent.loop].length, scale);
}

std::set<int64_t> Frame::lengths(ir::Extent extent, int64_t scale) const {
  if (extent.loop == none) return {extent.size};
  std::set<int64_t> scaled;
  for (const int64_t length : tiles[extent.loop].lengths) scaled.insert(length * scale);
  return scaled;
}

Value* Frame::trips_of(const ir::LoopAxis& axis) const {
  return b.CreateUDiv(b.plus(length(axis.extent), axis.tile - 1), b.count(axis.tile));
}

Value* Frame::trips_of(const ir::Loop& loop) const {
  Value* trips = b.count(1);
  for (const ir::LoopAxis& axis : loop.axes) trips = b.CreateMul(trips, trips_of(axis));
  return trips;
}

void Frame::take_trip(const ir::Loop& loop, Value* trip, Builder::Body body) {
  Value* is_taken = b.getTrue();
  const size_t first = tiles.size();
  tiles.resize(first + loop.axes.size());
  for (int i = static_cast<int>(loop.axes.size()) - 1; i >= 0; --i) {
    const ir::LoopAxis& axis = loop.axes[i];
    Tile& tile = tiles[first + i];
    Value* trips = trips_of(axis);
    Value* number = i == 0 ? trip : b.CreateURem(trip, trips);
    tile.start = b.times(number, axis.tile);
    tile.length = b.min(b.count(axis.tile), b.CreateSub(length(axis.extent), tile.start));
    tile.lengths = pieces_of(lengths(axis.extent), axis.tile);
    trip = b.CreateUDiv(trip, trips);
    if (axis.flags == none) continue;
    Value* flag = b.CreateGEP(b.getInt8Ty(), addresses[axis.flags], number);
    is_taken = b.CreateAnd(is_taken, b.CreateIsNotNull(b.CreateLoad(b.getInt8Ty(), flag)));
  }
  b.when(is_taken, body);
  tiles.resize(first);
}

void Frame::for_runs(const FlatNest& nest, int axis,
                     llvm::function_ref<void(Value*, Value*)> body) const {
  const ir::Axis& of = nest.axes[axis];
  if (of.spans == none) return body(b.count(0), length(of.extent, nest.scales[axis]));
  const auto entry = [&](Value* index) {
    return b.CreateLoad(b.getInt64Ty(), b.CreateGEP(b.getInt64Ty(), addresses[of.spans], index));
  };
  b.loop(b.count(1), b.times(entry(b.count(0)), 2), 2, [&](Value* index) {
    Value* begin = entry(index);
    body(begin, entry(b.plus(index, 1)));
  });
}

std::set<int64_t> Frame::piece_lengths(const FlatNest& nest, int axis, int64_t chunk) const {
  const ir::Axis& of = nest.axes[axis];
  std::set<int64_t> runs = lengths(of.extent, nest.scales[axis]);
  if (of.spans != none) {
    constexpr int64_t block = ir::FindSpans::block;
    for (int64_t blocks = 0; blocks <= chunk; ++blocks) {
      runs.insert({blocks * block, blocks * block + of.extent.size % block});
    }
  }
  return pieces_of(runs, chunk);
}

}  // namespace fg::codegen
