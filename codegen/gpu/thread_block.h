#pragma once

#include <array>

#include "codegen/frame.h"

namespace fg::codegen {

/// What the threads of a block can do together. All of the NVPTX that the nests use is here.
class ThreadBlock {
 public:
  explicit ThreadBlock(Builder& b);

  /// This thread's number in its block, and the block's in its launch.
  Value* thread() const { return thread_; }
  Value* block() const { return block_; }

  void start_task();
  /// Before each nest of the task: waits for the one before it.
  void start_nest();
  /// The assembler keeps in registers all that nests and the trips of a loop derive alike from the
  /// thread's number, until it runs out of them. This makes it derive them again.
  void forget();

  Value* shared_memory(int64_t offset);
  /// Shared memory for the length of one nest. It starts at `workspace_start`.
  Value* workspace(int64_t bytes);
  int64_t workspace_start = 0;
  int64_t shared_bytes = 0;  // the most that has been asked for

  bool needs_all_registers = false;  // so it cannot share a multiprocessor with another

  void barrier();
  /// The value that the thread with these bits of its number flipped has, within a warp.
  Value* exchange(Value* value, int flipped);
  /// An i32 with a bit for each thread of the warp whose condition holds.
  Value* vote(Value* condition);
  /// Two floats rounded to bfloat16, as an i32 with the first in its low half.
  Value* round_pair(Value* first, Value* second);
  /// A warp's 16 by 8 sums plus a 16 by 8 times an 8 by 8 matrix. Their elements are floats, which
  /// are cut to 11 significant bits, or rounded pairs along the depth. Each thread brings the part
  /// that PTX's mma.m16n8k8 or mma.m16n8k16 gives it.
  std::array<Value*, 4> multiply_tiles(std::array<Value*, 4> left, std::array<Value*, 2> right,
                                       std::array<Value*, 4> sums);

  /// Waits for the kernel before this one to finish, and lets the next one get ready.
  void take_turn();
  Value* nanoseconds();

 private:
  Builder& b_;
  Value *first_thread_, *thread_, *block_;
  int nests_ = 0;  // of this task, so far
};

}  // namespace fg::codegen
