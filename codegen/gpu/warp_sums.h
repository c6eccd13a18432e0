#pragma once

#include <array>
#include <vector>

#include "codegen/gpu/thread_block.h"

namespace fg::codegen {

constexpr int quad = 4;  // adjacent threads that hold one row's chunk, and the steps that each has

/// A thread's elements of one factor's chunk: four steps in depth for each group of rows.
using Fragment = std::vector<std::array<Value*, quad>>;
using Factors = std::array<Fragment, 2>;

/// A thread's share of the sums that its warp takes on the tensor cores.
class WarpSums {
 public:
  /// Zeros, for this many groups of each factor's rows. The first count is even.
  WarpSums(Builder& b, ThreadBlock& block, int left_groups, int right_groups, bool in_bfloat16);

  void add(const Factors& chunk);

  int size() const { return static_cast<int>(sums_.size()); }
  Value* read(int number) const { return b_.read(sums_[number]); }

  /// Where a sum belongs: a group of each factor, and which of the thread's two in the second.
  struct Seat {
    std::array<Value*, 2> groups;
    Value* column;
  };
  Seat seat_of(Value* number) const;

  /// Whether a sum may be a NaN that plain arithmetic would not give. An infinite factor does that.
  Value* may_be_spoilt() const;

 private:
  using Tile = std::array<Value*, 4>;

  void add_rounded(const Factors& chunk);
  void add_exactly(const Factors& chunk);
  Factors split(const Fragment& fragment) const;
  /// Replaces the sums of each pair of left groups and each right group.
  void update(llvm::function_ref<Tile(int left, int right, Tile sums)> next);

  Builder& b_;
  ThreadBlock& block_;
  int right_groups_;
  bool in_bfloat16_;
  std::vector<llvm::AllocaInst*> sums_;
};

}  // namespace fg::codegen
