#pragma once

#include <optional>

#include "codegen/point.h"

namespace fg::codegen {

/// Serves the accesses of a nest that run across its lanes, being contiguous along another axis.
/// That axis is walked inside the lanes, one square at a time, and each square is transposed on the
/// stack.
class Squares {
 public:
  /// For the axis that spares the most gathers and scatters, if any does.
  static std::optional<Squares> plan(Frame& frame, const FlatNest& nest);

  int axis() const { return across_.lanes; }

  /// Loops over the axis from a point whose lanes are bound. At each position it supplies the
  /// loads, calls `visit`, and then performs `effects`.
  void for_rows(const Point& point, std::span<const ir::ValueId> effects, Point::Visit visit) const;

 private:
  Squares(Frame& frame, const FlatNest& nest, int axis);

  Value* line(Value* square, Value* number) const;
  void transpose(Value* square) const;

  Frame* frame_;
  const FlatNest* nest_;
  FlatNest across_;  // the nest with that axis in its lanes
  std::vector<ir::ValueId> loads_, writes_;
};

}  // namespace fg::codegen
