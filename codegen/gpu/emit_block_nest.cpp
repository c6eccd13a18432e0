#include "codegen/gpu/emit_block_nest.h"

#include <algorithm>
#include <bit>

#include "codegen/elementwise.h"
#include "codegen/gpu/emit_block_product.h"
#include "codegen/gpu/emit_block_scatter.h"
#include "codegen/gpu/sweep.h"

namespace fg::codegen {
namespace {

using ir::block_threads;
using ir::ValueId;
using ir::warp_threads;

int threads_for(int64_t steps, int most) {
  return static_cast<int>(std::min<uint64_t>(std::bit_ceil<uint64_t>(steps), most));
}

class BlockNestEmitter {
 public:
  BlockNestEmitter(Frame& frame, ThreadBlock& block, FlatNest nest, Value* may_write)
      : frame_(frame), b_(frame.b), block_(block), nest_(std::move(nest)), may_write_(may_write) {
    std::vector<ValueId> accesses;
    for (ValueId id = 0; id < nest_.size(); ++id) {
      if (nest_[id].buffer != ir::none) accesses.push_back(id);
      if (nest_[id].is_reduce()) reductions_.push_back(id);
      if (nest_[id].is_load())
        (nest_.varies[id] & nest_.reduced_axes() ? inner_loads_ : outer_loads_).push_back(id);
    }
    const ir::AxisSet parallel = nest_.axes_of(ir::Axis::Kind::parallel);
    nest_.lanes = adjacent_axis(nest_, parallel | nest_.reduced_axes(), accesses);
    kept_.axes = order_ending_with(nest_, parallel, nest_.lanes);
    reduced_.axes = order_ending_with(nest_, nest_.reduced_axes(), nest_.lanes);
    along_rows_ =
        kept_.axes.empty() || (nest_.lanes != ir::none && nest_.axes[nest_.lanes].is_reduced());
    // Vectors must not leave threads idle that could have shortened the wait.
    const int64_t each = nest_.points(nest_.all_axes()) / (block_threads / 2);
    width_ = widest_vector(frame, nest_, nest_.lanes, accesses, each);
    Sweep& with_lanes = along_rows_ ? reduced_ : kept_;
    with_lanes.width = width_;
    with_lanes.fills_lanes = true;
  }

  void emit() {
    if (!reduced_.axes.empty()) return reduce();
    Deal deal{kept_.steps(nest_), block_.thread(), block_threads, outer_loads_};
    deal.fill_pipeline(nest_, width_);
    deal.run(b_, kept_.from(frame_, nest_, origin()), [&](Place& place, Value* /*step*/) {
      // A reduction over axes of size one is its only term.
      for (const ValueId id : reductions_) place.point.define(id, term_of(id, place.point));
      place.perform(b_, nest_.effects(false));
    });
  }

 private:
  Place origin() { return {Point(frame_, nest_), may_write_}; }

  Value* low_bits(int count) { return b_.CreateURem(block_.thread(), b_.count(count)); }
  Value* high_bits(int count) { return b_.CreateUDiv(block_.thread(), b_.count(count)); }

  /// The threads that share one result.
  int choose_team() const {
    constexpr int narrowest_team = 4, few_terms = 8;
    const int64_t terms = reduced_.steps(nest_);
    const int spare = block_threads / threads_for(kept_.steps(nest_), block_threads);
    if (!along_rows_) return terms <= few_terms ? 1 : spare;
    // Neighbours should load neighbours, and a team of several warps must meet in shared memory.
    const int most = terms <= few_terms * warp_threads / 2 ? warp_threads : block_threads;
    return threads_for(terms, std::clamp(spare, narrowest_team * 4 / width_, most));
  }

  /// Along rows, a team is adjacent threads. Down columns, adjacent threads have adjacent results.
  void reduce() {
    const int team = choose_team(), teams = block_threads / team;
    Value* member = along_rows_ ? low_bits(team) : high_bits(teams);
    const Deal results{kept_.steps(nest_), along_rows_ ? high_bits(team) : low_bits(teams), teams,
                       outer_loads_};
    results.run(b_, kept_.from(frame_, nest_, origin()), [&](Place& result, Value* /*step*/) {
      const std::vector<llvm::AllocaInst*> sums = take_in_terms(result, member, team);
      for (size_t i = 0; i < sums.size(); ++i) {
        Value* sum = b_.read(sums[i]);
        if (along_rows_) sum = fold_lanes(reductions_[i], sum);
        result.point.define(reductions_[i],
                            fold_team(reductions_[i], sum, along_rows_ ? 1 : teams, team));
      }
      if (sums.empty()) block_.barrier();  // the epilogue may overwrite what the team has read
      result.exists = b_.CreateAnd(result.exists, b_.CreateIsNull(member));
      result.perform(b_, nest_.effects(false));
    });
  }

  std::vector<llvm::AllocaInst*> take_in_terms(const Place& result, Value* member, int team) {
    std::vector<llvm::AllocaInst*> sums;
    sums.reserve(reductions_.size());
    for (const ValueId id : reductions_) {
      sums.push_back(b_.variable(b_.constant(nest_[id].dtype, nest_[id].identity(), width_)));
    }
    Deal terms{reduced_.steps(nest_), member, team, inner_loads_};
    terms.fill_pipeline(nest_, width_);
    terms.run(
        b_, reduced_.from(frame_, nest_, {result.point, b_.getTrue()}),
        [&](Place& place, Value* /*step*/) {
          for (size_t i = 0; i < sums.size(); ++i) {
            Value* before = b_.read(sums[i]);
            Value* after = combine(reductions_[i], before, term_of(reductions_[i], place.point));
            b_.CreateStore(
                place.exists == b_.getTrue() ? after : b_.CreateSelect(place.exists, after, before),
                sums[i]);
          }
          place.exists = b_.CreateAnd(place.exists, result.exists);
          place.perform(b_, nest_.effects(true));
        });
    return sums;
  }

  Value* term_of(ValueId reduction, Point& point) {
    const std::vector<ValueId>& operands = nest_[reduction].operands;
    Value* term = point.wide(operands[0]);
    return operands.size() == 1 ? term : b_.CreateFMul(term, point.wide(operands[1]));
  }

  Value* combine(ValueId reduction, Value* x, Value* y) {
    const ir::Instruction& reduce = nest_[reduction];
    return emit_elementwise(b_, reduce.combiner(), reduce.dtype, reduce.dtype, {x, y});
  }

  Value* fold_lanes(ValueId reduction, Value* lanes) {
    if (width_ == 1) return lanes;
    Value* sum = b_.CreateExtractElement(lanes, uint64_t{0});
    for (int lane = 1; lane < width_; ++lane)
      sum = combine(reduction, sum, b_.CreateExtractElement(lanes, lane));
    return sum;
  }

  /// Combines over `team` threads whose numbers are `stride` apart.
  Value* fold_team(ValueId reduction, Value* sum, int stride, int team) {
    const int span = stride * team;
    for (; stride < std::min(span, warp_threads); stride *= 2)
      sum = combine(reduction, sum, block_.exchange(sum, stride));
    if (stride == span) return sum;
    llvm::Type* type = sum->getType();
    Value* slots = block_.workspace(block_threads * width_ * ir::size_of(nest_[reduction].dtype));
    const auto slot = [&](Value* thread) { return b_.CreateGEP(type, slots, thread); };
    b_.CreateStore(sum, slot(block_.thread()));
    block_.barrier();
    Value* first = b_.CreateAnd(block_.thread(), b_.count(~(span - stride)));
    sum = b_.CreateLoad(type, slot(first));
    for (int other = stride; other < span; other += stride)
      sum = combine(reduction, sum, b_.CreateLoad(type, slot(b_.plus(first, other))));
    block_.barrier();
    return sum;
  }

  Frame& frame_;
  Builder& b_;
  ThreadBlock& block_;
  FlatNest nest_;
  Value* may_write_;
  std::vector<ValueId> reductions_, inner_loads_, outer_loads_;
  Sweep kept_, reduced_;
  bool along_rows_ = false;  // the lanes run along a reduced axis
  int width_ = 1;
};

}  // namespace

void emit_block_nest(Frame& frame, ThreadBlock& block, const ir::Nest& nest, int blocks,
                     Value* may_write) {
  FlatNest flat = flatten(nest, frame.buffers);
  if (flat.axes_of(ir::Axis::Kind::ordered)) {
    emit_block_scatter(frame, block, flat, blocks, may_write);
  } else if (const std::optional<WarpPlan> plan = plan_warps(flat)) {
    emit_block_product(frame, block, std::move(flat), *plan, may_write);
  } else {
    BlockNestEmitter(frame, block, std::move(flat), may_write).emit();
  }
}

}  // namespace fg::codegen
