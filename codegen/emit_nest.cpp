#include "codegen/emit_nest.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "codegen/elementwise.h"
#include "codegen/emit_product.h"
#include "codegen/point.h"
#include "codegen/squares.h"

namespace fg::codegen {
namespace {

using ir::DType;
using ir::Op;
using ir::ValueId;

/// Past this many terms in one lane, an f32 sum is kept in f64.
constexpr int64_t longest_float_sum = 4096;
/// Independent vectors that hide the latency of an accumulation, for a body up to this size.
constexpr int chains = 4, largest_unrolled_body = 16;

/// One reduction in progress, for each width of vector that feeds it.
class Accumulator {
 public:
  Accumulator(Builder& b, const FlatNest& nest, ValueId id, const std::set<int>& widths,
              bool precise)
      : b_(b),
        id_(id),
        reduce_(nest[id]),
        precise_(precise && reduce_.dtype == DType::f32 && reduce_.combiner() == Op::add) {
    for (const int width : widths) {
      slots_[width] = b.variable(promoted(b.constant(reduce_.dtype, reduce_.identity(), width)));
    }
  }

  void take_in(Point& point, bool mask_lanes) {
    llvm::AllocaInst* slot = slots_.at(point.width());
    Value* before = b_.read(slot);
    Value* term = promoted(point.wide(reduce_.operands[0]));
    Value* after = reduce_.op == Op::contract
                       ? b_.multiply_add(term, promoted(point.wide(reduce_.operands[1])), before)
                       : combine(before, term);
    b_.CreateStore(
        mask_lanes && point.mask() ? b_.CreateSelect(point.mask(), after, before) : after, slot);
  }

  /// Defines the result at a point, folding lanes together down to that point's width.
  void finish(Point& point) {
    Value* total = nullptr;
    for (const auto& [width, slot] : llvm::reverse(slots_)) {
      Value* part = b_.read(slot);
      total = total ? combine(folded(total, width), part) : part;
    }
    total = folded(total, point.width());
    point.define(id_,
                 precise_ ? b_.CreateFPTrunc(total, b_.type_of(DType::f32, point.width())) : total);
  }

 private:
  Value* promoted(Value* value) {
    return precise_ ? b_.CreateFPExt(value, value->getType()->getWithNewType(b_.getDoubleTy()))
                    : value;
  }

  Value* combine(Value* x, Value* y) {
    return emit_elementwise(b_, reduce_.combiner(), reduce_.dtype, reduce_.dtype, {x, y});
  }

  Value* folded(Value* value, int width) {
    const auto* type = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
    if (!type || static_cast<int>(type->getNumElements()) == width) return value;
    const auto part = [&, half = static_cast<int>(type->getNumElements()) / 2](int which) {
      if (half == 1) return b_.CreateExtractElement(value, which);
      std::vector<int> lanes(half);
      std::iota(lanes.begin(), lanes.end(), which * half);
      return b_.CreateShuffleVector(value, lanes);
    };
    Value* low = part(0);
    return folded(combine(low, part(1)), width);
  }

  Builder& b_;
  ValueId id_;
  const ir::Instruction& reduce_;
  bool precise_;
  std::map<int, llvm::AllocaInst*> slots_;
};

class NestEmitter {
 public:
  NestEmitter(Frame& frame, const FlatNest& nest)
      : frame_(frame),
        nest_(nest),
        inner_effects_(nest.effects(true)),
        epilogue_(nest.effects(false)),
        squares_(Squares::plan(frame, nest)) {
    inner_values_ = inner_effects_;
    for (ValueId id = 0; id < nest.size(); ++id) {
      if (!nest[id].is_reduce()) continue;
      reductions_.push_back(id);
      std::ranges::copy(nest[id].operands, std::back_inserter(inner_values_));
    }
    all_values_ = inner_values_;
    std::ranges::copy(epilogue_, std::back_inserter(all_values_));
  }

  void emit() {
    const bool has_lanes = nest_.lanes != ir::none;
    ir::AxisSet looped = has_lanes ? ~ir::axis_bit(nest_.lanes) : ~ir::AxisSet{0};
    if (squares_) looped &= ~ir::axis_bit(squares_->axis());
    reduced_loops_ = nest_.loop_order(nest_.reduced_axes() & looped);
    const bool across_lanes = has_lanes && nest_.axes[nest_.lanes].is_reduced();
    const int width = choose_width();
    Point(frame_, nest_)
        .for_axes(nest_.loop_order(nest_.kept_axes() & looped), all_values_, [&](Point& row) {
          const auto finish = [&](Point& point) {
            perform(point, epilogue_, false,
                    [&](Point& here) { reduce(here, across_lanes ? width : 0); });
          };
          across_lanes ? finish(row) : row.for_lanes(width, finish);
        });
  }

 private:
  int choose_width() const {
    const int lanes = frame_.target.lanes;
    int cost = 0;
    for (const ir::Instruction& instruction : nest_.body) cost += ir::info(instruction.op).cost;
    if (nest_.lanes == ir::none || reductions_.empty() || cost > largest_unrolled_body || squares_)
      return lanes;
    int width = chains * lanes;
    while (width > lanes && width > nest_.axes[nest_.lanes].extent.size) width /= 2;
    return width;
  }

  /// Calls `before` and then performs the effects, inside the loop over squares if they are taken
  /// at this level.
  void perform(Point& point, std::span<const ValueId> effects, bool is_inner, Point::Visit before) {
    if (squares_ && nest_.axes[squares_->axis()].is_reduced() == is_inner) {
      point.hoist(is_inner ? inner_values_ : all_values_);
      return squares_->for_rows(point, effects, before);
    }
    before(point);
    point.perform(effects);
  }

  /// The inner loops. `lane_width` is 0 unless the lanes are reduced too.
  void reduce(Point& point, int lane_width) {
    std::set<int> widths{lane_width ? lane_width : point.width()};
    if (lane_width && *frame_.piece_lengths(nest_, nest_.lanes, lane_width).begin() < lane_width) {
      widths.insert(frame_.target.lanes);
    }
    const bool precise =
        nest_.points(nest_.reduced_axes()) > longest_float_sum * std::max(1, lane_width);
    std::vector<Accumulator> accumulators;
    accumulators.reserve(reductions_.size());
    for (const ValueId id : reductions_)
      accumulators.emplace_back(frame_.b, nest_, id, widths, precise);
    const auto take_in = [&](Point& inner) {
      perform(inner, inner_effects_, true, [&](Point& here) {
        for (Accumulator& accumulator : accumulators) accumulator.take_in(here, lane_width != 0);
      });
    };
    point.for_axes(reduced_loops_, inner_values_, [&](Point& inner) {
      if (lane_width) return inner.for_lanes(lane_width, take_in);
      take_in(inner);
    });
    for (Accumulator& accumulator : accumulators) accumulator.finish(point);
  }

  Frame& frame_;
  const FlatNest& nest_;
  std::vector<ValueId> inner_effects_, epilogue_, reductions_, inner_values_, all_values_;
  std::optional<Squares> squares_;
  std::vector<int> reduced_loops_;
};

}  // namespace

void emit_nest(Frame& frame, const ir::Nest& nest) {
  const FlatNest flat = flatten(nest, frame.buffers);
  if (const std::optional<ProductPlan> plan = plan_product(flat, frame)) {
    emit_product(frame, flat, *plan);
  } else {
    NestEmitter(frame, flat).emit();
  }
}

}  // namespace fg::codegen
