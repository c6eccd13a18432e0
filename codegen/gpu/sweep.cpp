#include "codegen/gpu/sweep.h"

#include <algorithm>

namespace fg::codegen {
namespace {

constexpr int most_loaded_registers = 32, few_loaded_registers = 4;
constexpr int most_unrolled_instructions = 400, most_at_a_time = 8;

Value* both(Builder& b, Value* x, Value* y) { return x == b.getTrue() ? y : b.CreateAnd(x, y); }

}  // namespace

using ir::ValueId;
using ir::Variable;

void Place::perform(Builder& b, std::span<const ValueId> effects) const {
  if (!effects.empty()) b.when(exists, [&] { Point(point).perform(effects); });
}

int64_t Sweep::steps(const FlatNest& nest) const {
  int64_t points = 1;
  for (const int axis : axes) points *= nest.axes[axis].extent.size;
  return points / width;
}

Place Sweep::move(Frame& frame, const FlatNest& nest, Place place, Value* step,
                  int64_t limit) const {
  Builder& b = frame.b;
  const auto keep_below = [&](Value*& position, Value* end, int unit) {
    place.exists = both(b, place.exists, b.CreateICmpSLT(position, end));
    position = b.min(position, b.plus(end, -unit));
  };
  if (limit > steps(nest)) keep_below(step, b.count(steps(nest)), 1);
  for (const int axis : llvm::reverse(axes)) {
    const ir::Extent extent = nest.axes[axis].extent;
    const int unit = axis == axes.back() ? width : 1;
    Value* size = b.count(extent.size / unit);
    Value* position = b.times(axis == axes.front() ? step : b.CreateURem(step, size), unit);
    step = b.CreateUDiv(step, size);
    if (extent.loop != ir::none)
      keep_below(position, frame.length(extent, nest.scales[axis]), unit);
    place.point = fills_lanes && unit > 1 ? place.point.at_lanes(position, unit)
                                          : place.point.at(axis, position);
  }
  return place;
}

std::vector<int> order_ending_with(const FlatNest& nest, ir::AxisSet axes, int last) {
  std::vector<int> order = nest.loop_order(axes);
  if (std::erase(order, last) > 0) order.push_back(last);
  return order;
}

int adjacent_axis(const FlatNest& nest, ir::AxisSet axes, std::span<const ValueId> accesses) {
  int best = ir::none;
  double most = 0;
  for (const int axis : nest.loop_order(axes)) {
    double elements = 0;
    for (const ValueId access : accesses) {
      if (nest.is_contiguous(access, axis))
        elements += (nest[access].writes() ? 1.5 : 1) * nest.points(nest.varies[access]);
    }
    if (elements <= most) continue;
    best = axis;
    most = elements;
  }
  return best;
}

bool is_aligned(const Frame& frame, const FlatNest& nest, ValueId access, int axis, int width) {
  const ir::Affine& offset = nest[access].index[0];
  return offset.constant % width == 0 && std::ranges::all_of(offset.terms, [&](ir::Term term) {
           if (term.variable.kind == Variable::Kind::loop)
             term.coefficient *= *frame.tiles[term.variable.id].lengths.rbegin();
           return term.variable == Variable::axis(axis) || term.coefficient % width == 0;
         });
}

bool is_multiple(const Frame& frame, const FlatNest& nest, int axis, int width) {
  return std::ranges::all_of(frame.lengths(nest.axes[axis].extent, nest.scales[axis]),
                             [&](int64_t length) { return length % width == 0; });
}

int widest_vector(const Frame& frame, const FlatNest& nest, int axis,
                  std::span<const ValueId> accesses, int64_t most) {
  if (axis == ir::none || nest.has_check()) return 1;
  for (const int width : {4, 2}) {
    const auto suits = [&](ValueId access) {
      if (!nest.varies_along(access, axis)) return true;
      return nest[access].dtype != ir::DType::boolean &&
             (!nest.is_contiguous(access, axis) || is_aligned(frame, nest, access, axis, width));
    };
    if (width <= most && is_multiple(frame, nest, axis, width) &&
        std::ranges::all_of(accesses, suits)) {
      return width;
    }
  }
  return 1;
}

void Deal::fill_pipeline(const FlatNest& nest, int width) {
  int instructions = 1;
  for (const ir::Instruction& instruction : nest.body)
    instructions += ir::info(instruction.op).cost;
  const auto most = std::clamp<int64_t>(
      std::min<int64_t>(most_loaded_registers / (width * std::max<int64_t>(1, loads.size())),
                        most_unrolled_instructions / (width * instructions)),
      1, most_at_a_time);
  at_a_time = static_cast<int>(ceil_divide(turns(), ceil_divide(turns(), most)));
}

void Deal::run(Builder& b, Locate locate, llvm::function_ref<void(Place&, Value*)> visit,
               Builder::Body meanwhile) const {
  const int64_t stride = int64_t{at_a_time} * threads, end = ir::round_up(steps, stride);
  const bool loads_first = end == stride && at_a_time * std::ssize(loads) <= few_loaded_registers;
  if (meanwhile && !loads_first) meanwhile();
  b.loop(b.count(0), b.count(end), stride, [&](Value* first) {
    std::vector<std::pair<Place, Value*>> places;
    for (int turn = 0; turn < at_a_time; ++turn) {
      Value* step = b.plus(b.CreateNSWAdd(first, thread), turn * threads);
      places.emplace_back(locate(step, end - stride + (turn + 1) * threads), step);
      places.back().first.point.hoist(loads);
    }
    if (meanwhile && loads_first) meanwhile();
    for (auto& [place, step] : places) visit(place, step);
  });
}

}  // namespace fg::codegen
