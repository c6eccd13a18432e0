// Warps load their factors straight into registers, from wherever those are. A sum may be taken in
// any order, and rows may be renamed, so each thread is given the elements that it can load as a
// vector: four steps in depth, or up to four rows. The sums then pass through shared memory, where
// the warps that split the depth meet, and the epilogue finds them in the order of its own stores.
#include "codegen/gpu/emit_block_product.h"

#include <algorithm>

#include "codegen/gpu/sweep.h"
#include "codegen/gpu/warp_sums.h"

namespace fg::codegen {
namespace {

using ir::ValueId;

constexpr int group = WarpPlan::group, chunk = WarpPlan::chunk;
constexpr int row_padding = 4;  // spreads the rows of sums over the banks

class BlockProductEmitter {
 public:
  BlockProductEmitter(Frame& frame, ThreadBlock& block, FlatNest nest, const WarpPlan& plan)
      : frame_(frame), b_(frame.b), block_(block), nest_(std::move(nest)), plan_(plan) {
    for (ValueId id = 0; id < nest_.size(); ++id) {
      if (nest_[id].buffer == ir::none || (nest_.varies[id] & nest_.reduced_axes())) continue;
      accesses_.push_back(id);
      if (nest_[id].is_load()) loads_.push_back(id);
    }
    const ir::AxisSet rows = plan.sides[0].axes | plan.sides[1].axes;
    batch_.axes = nest_.loop_order(nest_.kept_axes() & ~rows);
    nest_.lanes = adjacent_axis(nest_, rows, accesses_);
    depth_ = order_ending_with(
        nest_, nest_.reduced_axes(),
        adjacent_axis(nest_, nest_.reduced_axes(), nest_[nest_.contraction()].operands));
    depth_size_ = nest_.points(nest_.reduced_axes());
    depth_end_ = b_.count(depth_size_);
    // An axis that is shorter in a loop's last tile goes first, so that the steps just end early.
    const auto shorter = std::ranges::find_if(depth_, [&](int axis) { return follows_loop(axis); });
    if (shorter != depth_.end()) {
      std::rotate(depth_.begin(), shorter, shorter + 1);
      const int axis = depth_.front();
      const ir::Extent extent = nest_.axes[axis].extent;
      depth_end_ = b_.times(frame.length(extent, nest_.scales[axis]), depth_size_ / extent.size);
    }
    stages_ = ceil_divide(depth_size_, chunk * plan.stage * plan.depth_warps);

    Value* warp = b_.CreateUDiv(block.thread(), b_.count(ir::warp_threads));
    for (int i = 0; i < 2; ++i) {
      sides_[i] = describe(plan.sides[i]);
      sides_[i].warp = b_.CreateURem(warp, b_.count(plan.sides[i].warps));
      warp = b_.CreateUDiv(warp, b_.count(plan.sides[i].warps));
      if (sides_[i].order.back() == nest_.lanes) minor_ = i;
    }
    depth_warp_ = warp;
    in_quad_ = b_.CreateURem(block.thread(), b_.count(quad));
    in_group_ = b_.CreateURem(b_.CreateUDiv(block.thread(), b_.count(quad)), b_.count(group));
  }

  void emit(Value* may_write) {
    const int64_t batches = batch_.steps(nest_), columns = sides_[1].passes;
    const int64_t each = sides_[0].passes * columns;
    b_.loop(b_.count(0), b_.count(batches * each), 1, [&](Value* pass) {
      if (batches * each > 1) block_.barrier();
      const Place matrix = batch_.move(frame_, nest_, {Point(frame_, nest_), may_write},
                                       b_.CreateUDiv(pass, b_.count(each)), batches);
      Value* row = b_.CreateUDiv(b_.CreateURem(pass, b_.count(each)), b_.count(columns));
      sides_[0].start = b_.times(row, sides_[0].rows());
      sides_[1].start = b_.times(b_.CreateURem(pass, b_.count(columns)), sides_[1].rows());
      finish(matrix, [&] {
        Value* is_busy = plan_.warps() * ir::warp_threads == ir::block_threads
                             ? b_.getTrue()
                             : b_.CreateICmpSLT(depth_warp_, b_.count(plan_.depth_warps));
        b_.when(is_busy, [&] {
          multiply(matrix);
          store_sums();
          b_.when(sums_->may_be_spoilt(), [&] { mend_sums(matrix); });
        });
        block_.barrier();
      });
    });
  }

 private:
  struct Side : WarpPlan::Side {
    std::vector<int> order;
    int row_width = 1, depth_width = 1;  // of the factor's vectors; one of them is 1
    int64_t passes = 1;
    Value* warp = nullptr;
    Value* start = nullptr;  // the first row of this pass
  };

  Side describe(const WarpPlan::Side& planned) const {
    Side side{planned};
    side.passes = ceil_divide(nest_.points(side.axes), side.rows());
    const int adjacent = adjacent_axis(nest_, side.axes, {&side.factor, 1});
    side.order = order_ending_with(nest_, side.axes, adjacent == ir::none ? nest_.lanes : adjacent);
    for (const int width : {2, 4}) {
      const int step = depth_.back();
      if (nest_.is_contiguous(side.factor, step)) {
        if (is_aligned(frame_, nest_, side.factor, step, width) &&
            (depth_.size() == 1 || is_multiple(frame_, nest_, step, width))) {
          side.depth_width = width;
        }
      } else if (adjacent != ir::none && width <= side.groups &&
                 is_aligned(frame_, nest_, side.factor, adjacent, width) &&
                 is_multiple(frame_, nest_, adjacent, width)) {
        side.row_width = width;
      }
    }
    return side;
  }

  /// The row, within the pass, that is number `member` of one of this warp's groups.
  Value* row_of(const Side& side, Value* which, Value* member) {
    const int width = side.row_width;
    Value* row = b_.CreateNSWAdd(b_.times(side.warp, side.groups * group), b_.times(member, width));
    Value* vector = b_.times(b_.CreateUDiv(which, b_.count(width)), width * group);
    return b_.CreateNSWAdd(row, b_.CreateNSWAdd(vector, b_.CreateURem(which, b_.count(width))));
  }

  /// Where this thread's rows start, one for each vector of them.
  std::vector<Value*> row_addresses(const Side& side, const Place& matrix) {
    Value* width = b_.count(side.row_width);
    Value* first =
        b_.CreateUDiv(b_.CreateNSWAdd(side.start, row_of(side, b_.count(0), in_group_)), width);
    std::vector<Value*> addresses(side.groups / side.row_width);
    for (int vector = 0; vector < std::ssize(addresses); ++vector)
      addresses[vector] = row_address(side, matrix, b_.plus(first, vector * group), side.row_width);
    return addresses;
  }

  /// Where a run of `width` rows starts, given its number among all such runs.
  Value* row_address(const Side& side, Place matrix, Value* run, int width) {
    for (const int axis : depth_) matrix.point = matrix.point.at(axis, b_.count(0));
    return Sweep{side.order, width}
        .move(frame_, nest_, matrix, run, side.passes * side.rows() / width)
        .point.address(side.factor);
  }

  bool follows_loop(int axis) const { return nest_.axes[axis].extent.loop != ir::none; }

  bool is_ragged() const {
    return follows_loop(depth_.front()) ||
           stages_ * chunk * plan_.stage * plan_.depth_warps > depth_size_;
  }

  /// This warp's first step in depth for a stage.
  Value* stage_start(Value* stage) {
    return b_.times(b_.CreateNSWAdd(b_.times(stage, plan_.depth_warps), depth_warp_),
                    plan_.stage * chunk);
  }

  /// This thread's, for one of the stage's chunks.
  Value* first_step(Value* stage, int part) {
    return b_.plus(b_.CreateNSWAdd(stage_start(stage), b_.times(in_quad_, quad)), part * chunk);
  }

  /// The step, or if that is past the end the last at which the factor's vectors start.
  Value* safe_step(const Side& side, Value* step) {
    if (!is_ragged()) return step;
    return b_.min(step, b_.CreateAnd(b_.plus(depth_end_, -1), b_.count(-side.depth_width)));
  }

  Value* depth_offset(const Side& side, Value* step) {
    Value* offset = b_.count(0);
    for (const int axis : llvm::reverse(depth_)) {
      Value* size = b_.count(nest_.axes[axis].extent.size);
      Value* position = axis == depth_.front() ? step : b_.CreateURem(step, size);
      offset = b_.CreateNSWAdd(offset, b_.times(position, nest_.stride(side.factor, axis)));
      step = b_.CreateUDiv(step, size);
    }
    return offset;
  }

  Fragment load(const Side& side, const std::vector<Value*>& rows, Value* first) {
    Fragment fragment(side.groups);
    const int width = side.row_width * side.depth_width;
    const bool is_linear = !is_ragged() && is_multiple(frame_, nest_, depth_.back(), quad);
    Value* start = is_linear ? depth_offset(side, first) : nullptr;
    for (int step = 0; step < quad; step += side.depth_width) {
      Value* offset = is_linear ? b_.plus(start, step * nest_.stride(side.factor, depth_.back()))
                                : depth_offset(side, safe_step(side, b_.plus(first, step)));
      for (size_t row = 0; row < rows.size(); ++row) {
        Value* loaded = b_.CreateAlignedLoad(b_.type_of(ir::DType::f32, width),
                                             b_.floats_after(rows[row], offset),
                                             llvm::Align(sizeof(float) * width));
        for (int lane = 0; lane < width; ++lane) {
          fragment[row * side.row_width + lane % side.row_width][step + lane % side.depth_width] =
              width == 1 ? loaded : b_.CreateExtractElement(loaded, lane);
        }
      }
    }
    return fragment;
  }

  /// With zeros for the steps past the end.
  Factors trimmed(Factors factors, Value* first) {
    for (auto& steps : llvm::concat<std::array<Value*, quad>>(factors[0], factors[1])) {
      for (int step = 0; step < quad; ++step) {
        steps[step] = b_.CreateSelect(b_.CreateICmpSLT(first, b_.plus(depth_end_, -step)),
                                      steps[step], b_.constant(ir::DType::f32, {}));
      }
    }
    return factors;
  }

  using Stage = std::vector<Factors>;

  /// Each stage is loaded while the one before it is multiplied.
  void multiply(const Place& matrix) {
    sums_.emplace(b_, block_, sides_[0].groups, sides_[1].groups, frame_.target.bfloat16);
    const std::array rows{row_addresses(sides_[0], matrix), row_addresses(sides_[1], matrix)};
    const auto load_stage = [&](Value* stage) {
      Stage loaded;
      for (int part = 0; part < plan_.stage; ++part) {
        Value* first = first_step(stage, part);
        loaded.push_back({load(sides_[0], rows[0], first), load(sides_[1], rows[1], first)});
      }
      return loaded;
    };
    const auto multiply_stage = [&](const Stage& loaded, Value* stage, bool may_overrun) {
      for (int part = 0; part < plan_.stage; ++part)
        sums_->add(may_overrun ? trimmed(loaded[part], first_step(stage, part)) : loaded[part]);
    };

    Value* last = b_.count(stages_ - 1);
    Stage current = load_stage(b_.count(0));
    std::vector<llvm::AllocaInst*> held;
    for (Value** element : elements_of(current)) held.push_back(b_.variable(*element));
    const auto take_held = [&] {
      for (const auto& [element, slot] : llvm::zip(elements_of(current), held))
        *element = b_.read(slot);
    };
    b_.loop(b_.count(0), last, 1, [&](Value* stage) {
      take_held();
      Stage next = load_stage(b_.plus(stage, 1));
      for (const auto& [element, slot] : llvm::zip(elements_of(next), held))
        b_.CreateStore(*element, slot);
      multiply_stage(current, stage, follows_loop(depth_.front()));
    });
    take_held();
    multiply_stage(current, last, is_ragged());
  }

  static std::vector<Value**> elements_of(Stage& stage) {
    std::vector<Value**> elements;
    for (Factors& factors : stage) {
      for (auto& steps : llvm::concat<std::array<Value*, quad>>(factors[0], factors[1])) {
        for (Value*& element : steps) elements.push_back(&element);
      }
    }
    return elements;
  }

  /// In shared memory, for one of the warps that split the depth.
  Value* sum_address(Value* depth_warp, std::array<Value*, 2> rows) {
    const int lines = sides_[1 - minor_].rows(), length = sides_[minor_].rows() + row_padding;
    Value* line = b_.CreateNSWAdd(b_.times(depth_warp, lines), rows[1 - minor_]);
    return b_.floats_after(block_.workspace(sizeof(float) * plan_.depth_warps * lines * length),
                           b_.CreateNSWAdd(b_.times(line, length), rows[minor_]));
  }

  /// The two rows, within the pass, whose product is this thread's sum of that number.
  std::array<Value*, 2> rows_of_sum(Value* number) {
    const WarpSums::Seat seat = sums_->seat_of(number);
    return {row_of(sides_[0], seat.groups[0], in_group_),
            row_of(sides_[1], seat.groups[1], b_.CreateNSWAdd(b_.times(in_quad_, 2), seat.column))};
  }

  void store_sums() {
    for (int number = 0; number < sums_->size(); ++number)
      b_.store_floats(sums_->read(number), sum_address(depth_warp_, rows_of_sum(b_.count(number))));
  }

  /// Takes the stored sums that are NaN again, one term at a time, for as long as they are not.
  void mend_sums(const Place& matrix) {
    b_.loop(b_.count(0), b_.count(sums_->size()), 1, [&](Value* number) {
      const std::array<Value*, 2> rows = rows_of_sum(number);
      Value* stored = sum_address(depth_warp_, rows);
      const auto is_nan = [&](Value* x) { return b_.CreateFCmpUNO(x, x); };
      b_.when(is_nan(b_.load_floats(stored, 1)), [&] {
        std::array<Value*, 2> starts{};
        for (int i = 0; i < 2; ++i)
          starts[i] = row_address(sides_[i], matrix, b_.CreateNSWAdd(sides_[i].start, rows[i]), 1);
        const auto element = [&](int i, Value* step) {
          return b_.load_floats(b_.floats_after(starts[i], depth_offset(sides_[i], step)), 1);
        };
        llvm::AllocaInst* sum = b_.variable(b_.constant(ir::DType::f32, {}));
        b_.loop(b_.count(0), b_.count(stages_), 1, [&](Value* stage) {
          Value* begin = stage_start(stage);
          Value* end = b_.min(b_.plus(begin, plan_.stage * chunk), depth_end_);
          b_.loop(begin, b_.CreateSelect(is_nan(b_.read(sum)), begin, end), 1, [&](Value* step) {
            b_.CreateStore(b_.multiply_add(element(0, step), element(1, step), b_.read(sum)), sum);
          });
        });
        b_.store_floats(b_.read(sum), stored);
      });
    });
  }

  /// The epilogue of a pass, whose own loads need not wait for `make_sums`.
  void finish(const Place& matrix, Builder::Body make_sums) {
    const auto used = [&](const Side& side) {
      return std::min<int64_t>(side.rows(), nest_.points(side.axes));
    };
    const Side &minor = sides_[minor_], &major = sides_[1 - minor_];
    const int width =
        widest_vector(frame_, nest_, minor.order.back() == nest_.lanes ? nest_.lanes : ir::none,
                      accesses_, used(minor) * used(major) / (ir::block_threads / 2));
    const int64_t across = used(minor) / width;
    const auto line_of = [&](Value* step) { return b_.CreateUDiv(step, b_.count(across)); };
    const auto vector_of = [&](Value* step) { return b_.CreateURem(step, b_.count(across)); };
    const auto clamped = [&](Value* line) { return b_.min(line, b_.count(used(major) - 1)); };

    Deal deal{across * used(major), block_.thread(), ir::block_threads, loads_};
    deal.fill_pipeline(nest_, width);
    const auto locate = [&](Value* step, int64_t limit) {
      Place place = matrix;
      Value* line = line_of(step);
      if (limit > deal.steps) {
        place.exists = b_.CreateAnd(b_.CreateICmpSLT(step, b_.count(deal.steps)), place.exists);
        line = clamped(line);
      }
      place = Sweep{major.order}.move(frame_, nest_, place, b_.CreateNSWAdd(major.start, line),
                                      major.passes * used(major));
      Value* vector = b_.CreateNSWAdd(b_.CreateUDiv(minor.start, b_.count(width)), vector_of(step));
      return Sweep{minor.order, width, true}.move(frame_, nest_, place, vector,
                                                  minor.passes * across);
    };
    const auto visit = [&](Place& place, Value* step) {
      std::array<Value*, 2> rows{};
      rows[minor_] = b_.times(vector_of(step), width);
      rows[1 - minor_] = clamped(line_of(step));
      Value* total = nullptr;
      for (int warp = 0; warp < plan_.depth_warps; ++warp) {
        Value* part = b_.CreateAlignedLoad(b_.type_of(ir::DType::f32, width),
                                           sum_address(b_.count(warp), rows),
                                           llvm::Align(sizeof(float) * width));
        total = total ? b_.CreateFAdd(total, part) : part;
      }
      place.point.define(nest_.contraction(), total);
      place.perform(b_, nest_.effects(false));
    };
    deal.run(b_, locate, visit, make_sums);
  }

  Frame& frame_;
  Builder& b_;
  ThreadBlock& block_;
  FlatNest nest_;
  const WarpPlan& plan_;
  std::vector<ValueId> accesses_, loads_;  // of the epilogue
  Sweep batch_;
  std::vector<int> depth_;
  int64_t depth_size_ = 1, stages_ = 1;
  std::array<Side, 2> sides_;
  int minor_ = 1;  // the side whose rows are adjacent in the epilogue
  Value *depth_end_ = nullptr, *depth_warp_ = nullptr, *in_quad_ = nullptr, *in_group_ = nullptr;
  std::optional<WarpSums> sums_;
};

}  // namespace

void emit_block_product(Frame& frame, ThreadBlock& block, FlatNest nest, const WarpPlan& plan,
                        Value* may_write) {
  block.needs_all_registers |= plan.is_wide();
  BlockProductEmitter(frame, block, std::move(nest), plan).emit(may_write);
}

}  // namespace fg::codegen
