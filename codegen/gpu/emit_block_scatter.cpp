#include "codegen/gpu/emit_block_scatter.h"

#include <algorithm>
#include <bit>

#include "codegen/gpu/sweep.h"

namespace fg::codegen {
namespace {

using ir::ValueId;
using ir::warp_threads;

class BlockScatterEmitter {
 public:
  BlockScatterEmitter(Frame& frame, ThreadBlock& block, const FlatNest& nest, int blocks)
      : frame_(frame),
        b_(frame.b),
        block_(block),
        nest_(nest),
        effects_(nest.effects(false)),
        ordered_{nest.loop_order(nest.axes_of(ir::Axis::Kind::ordered))},
        threads_(blocks * ir::block_threads),
        thread_(b_.CreateNSWAdd(
            b_.times(b_.CreateURem(frame.thread, b_.count(blocks)), ir::block_threads),
            block.thread())) {}

  void emit(const Place& origin) {
    const std::vector<ValueId> uses =
        std::ranges::find_if(nest_.body, &ir::Instruction::writes)->uses();
    if (uses.size() > 1 && ordered_.steps(nest_) >= warp_threads) {
      share_by_ids(origin, uses[1]);
    } else {
      share_by_columns(origin);
    }
  }

 private:
  Sweep sweep_of(ir::AxisSet axes) const {
    axes &= nest_.axes_of(ir::Axis::Kind::parallel);
    return {order_ending_with(nest_, axes, adjacent_axis(nest_, axes, effects_))};
  }

  void share_by_columns(const Place& origin) {
    const Sweep columns = sweep_of(nest_.all_axes());
    const Deal across{columns.steps(nest_), thread_, threads_};
    across.run(b_, columns.from(frame_, nest_, origin), [&](Place& column, Value* /*step*/) {
      const Deal down{ordered_.steps(nest_), b_.count(0)};
      down.run(b_, ordered_.from(frame_, nest_, column),
               [&](Place& place, Value* /*step*/) { place.perform(b_, effects_); });
    });
  }

  /// A warp's job is up to 32 columns of one list of ids, and of those the ids that it owns.
  void share_by_ids(const Place& origin, ValueId id) {
    const Sweep lists = sweep_of(nest_.varies[id]), columns = sweep_of(~nest_.varies[id]);
    const int64_t warps = threads_ / warp_threads;
    const int64_t strips = ceil_divide(columns.steps(nest_), warp_threads);
    const auto owners = static_cast<int64_t>(
        std::bit_floor<uint64_t>(std::max<int64_t>(1, warps / (lists.steps(nest_) * strips))));
    Value* lane = b_.CreateURem(block_.thread(), b_.count(warp_threads));
    b_.loop(
        b_.CreateUDiv(thread_, b_.count(warp_threads)),
        b_.count(lists.steps(nest_) * strips * owners), warps, [&](Value* job) {
          Value* part = b_.CreateUDiv(job, b_.count(owners));
          const Place list =
              lists.move(frame_, nest_, origin, b_.CreateUDiv(part, b_.count(strips)), /*limit=*/0);
          Value* first = b_.times(b_.CreateURem(part, b_.count(strips)), warp_threads);
          const Place column = columns.move(frame_, nest_, list, b_.CreateNSWAdd(first, lane),
                                            strips * warp_threads);
          for_owned_steps(list, id, b_.CreateURem(job, b_.count(owners)), owners, [&](Value* step) {
            ordered_.move(frame_, nest_, column, step, /*limit=*/0).perform(b_, effects_);
          });
        });
  }

  /// The warp looks at 32 ids at a time, and then all its threads visit each that it owns.
  void for_owned_steps(const Place& list, ValueId id, Value* owner, int64_t owners,
                       llvm::function_ref<void(Value*)> visit) {
    Value* lane = b_.CreateURem(block_.thread(), b_.count(warp_threads));
    Deal scan{ordered_.steps(nest_), lane, warp_threads, {id}};
    scan.fill_pipeline(nest_, 1);
    scan.run(b_, ordered_.from(frame_, nest_, list), [&](Place& place, Value* step) {
      Value* row = b_.CreateZExt(place.point.value(id), b_.count_type());
      Value* is_owned = b_.CreateICmpEQ(b_.CreateURem(row, b_.count(owners)), owner);
      for_each_bit(block_.vote(b_.CreateAnd(place.exists, is_owned)),
                   [&](Value* bit) { visit(b_.CreateNSWAdd(b_.CreateSub(step, lane), bit)); });
    });
  }

  /// From the lowest.
  void for_each_bit(Value* bits, llvm::function_ref<void(Value*)> visit) {
    const auto as_count = [&](Value* x) { return b_.CreateZExt(x, b_.count_type()); };
    llvm::AllocaInst* left = b_.variable(bits);
    Value* count = as_count(b_.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, bits));
    b_.loop(b_.count(0), count, 1, [&](Value* /*turn*/) {
      Value* rest = b_.read(left);
      b_.CreateStore(b_.CreateAnd(rest, b_.CreateSub(rest, b_.getInt32(1))), left);
      visit(as_count(b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, rest, b_.getTrue())));
    });
  }

  Frame& frame_;
  Builder& b_;
  ThreadBlock& block_;
  const FlatNest& nest_;
  std::vector<ValueId> effects_;
  Sweep ordered_;
  int threads_;    // of all the blocks
  Value* thread_;  // among those
};

}  // namespace

void emit_block_scatter(Frame& frame, ThreadBlock& block, const FlatNest& nest, int blocks,
                        Value* may_write) {
  BlockScatterEmitter(frame, block, nest, blocks).emit({Point(frame, nest), may_write});
}

}  // namespace fg::codegen
