// How the threads of a block share out the points of a nest.
#pragma once

#include <vector>

#include "codegen/point.h"

namespace fg::codegen {

using ir::ceil_divide;

/// A point that a thread may have no right to. It then stands on a neighbour's, where it is safe
/// to load and to compute, so that only its writes need a branch.
struct Place {
  Point point;
  Value* exists;

  void perform(Builder& b, std::span<const ir::ValueId> effects) const;
};

/// Some axes of a nest, outermost first, counted through as one. A step takes `width` positions of
/// the last; if the sweep `fills_lanes`, as one vector.
struct Sweep {
  std::vector<int> axes;
  int width = 1;
  bool fills_lanes = false;

  int64_t steps(const FlatNest& nest) const;
  /// Moves a place to a step, which is below `limit` but may be past the sweep's end.
  Place move(Frame& frame, const FlatNest& nest, Place place, Value* step, int64_t limit) const;
  /// The same, as a function of the step and its limit.
  auto from(Frame& frame, const FlatNest& nest, Place place) const {
    return [this, &frame, &nest, place = std::move(place)](Value* step, int64_t limit) {
      return move(frame, nest, place, step, limit);
    };
  }
};

/// The axes of a set in the order of their loops, but for `last` if it is among them.
std::vector<int> order_ending_with(const FlatNest& nest, ir::AxisSet axes, int last);

/// The axis of the set along which most of these accesses' elements are adjacent, or none.
int adjacent_axis(const FlatNest& nest, ir::AxisSet axes, std::span<const ir::ValueId> accesses);

/// Whether each run of `width` elements of the access along the axis starts at a multiple of that.
bool is_aligned(const Frame& frame, const FlatNest& nest, ir::ValueId access, int axis, int width);
bool is_multiple(const Frame& frame, const FlatNest& nest, int axis, int width);

/// The widest vectors, up to `most`, in which all these accesses can be made along the axis.
int widest_vector(const Frame& frame, const FlatNest& nest, int axis,
                  std::span<const ir::ValueId> accesses, int64_t most);

/// Deals `steps` steps to `threads` threads, of which this is number `thread`. A thread takes
/// several at a time, and starts all their `loads` before it visits any.
struct Deal {
  int64_t steps = 1;
  Value* thread = nullptr;
  int threads = 1;
  std::vector<ir::ValueId> loads;
  int at_a_time = 1;

  int64_t turns() const { return ceil_divide(steps, threads); }
  /// Takes as many at a time as the registers and the instruction cache have room for.
  void fill_pipeline(const FlatNest& nest, int width);

  using Locate = llvm::function_ref<Place(Value* step, int64_t limit)>;
  /// `meanwhile` comes before the first visit, and after the loads if those are few.
  void run(Builder& b, Locate locate, llvm::function_ref<void(Place&, Value* step)> visit,
           Builder::Body meanwhile = nullptr) const;
};

}  // namespace fg::codegen
