#include "codegen/gpu/warp_sums.h"

namespace fg::codegen {

WarpSums::WarpSums(Builder& b, ThreadBlock& block, int left_groups, int right_groups,
                   bool in_bfloat16)
    : b_(b),
      block_(block),
      right_groups_(right_groups),
      in_bfloat16_(in_bfloat16),
      sums_(2 * left_groups * right_groups) {
  for (llvm::AllocaInst*& sum : sums_) sum = b.variable(b.constant(ir::DType::f32, {}));
}

void WarpSums::add(const Factors& chunk) { in_bfloat16_ ? add_rounded(chunk) : add_exactly(chunk); }

WarpSums::Seat WarpSums::seat_of(Value* number) const {
  const auto take = [&](int count) {
    Value* digit = b_.CreateURem(number, b_.count(count));
    number = b_.CreateUDiv(number, b_.count(count));
    return digit;
  };
  Value *column = take(2), *of_pair = take(2), *right = take(right_groups_);
  return {{b_.CreateNSWAdd(b_.times(number, 2), of_pair), right}, column};
}

Value* WarpSums::may_be_spoilt() const {
  Value* spoilt = b_.getFalse();
  for (int number = 0; number < size() && !in_bfloat16_; number += 2)
    spoilt = b_.CreateOr(spoilt, b_.CreateFCmpUNO(read(number), read(number + 1)));
  return spoilt;
}

void WarpSums::update(llvm::function_ref<Tile(int, int, Tile)> next) {
  for (int first = 0; first < size(); first += 4) {
    const int tile = first / 4;
    const Tile sums = next(tile / right_groups_ * 2, tile % right_groups_,
                           {read(first), read(first + 1), read(first + 2), read(first + 3)});
    for (int corner = 0; corner < 4; ++corner) b_.CreateStore(sums[corner], sums_[first + corner]);
  }
}

void WarpSums::add_rounded(const Factors& chunk) {
  std::array<std::vector<std::array<Value*, 2>>, 2> pairs;
  for (int side = 0; side < 2; ++side) {
    for (const std::array<Value*, quad>& x : chunk[side])
      pairs[side].push_back({block_.round_pair(x[0], x[1]), block_.round_pair(x[2], x[3])});
  }
  update([&](int i, int j, Tile sums) {
    const std::array<Value*, 2>&upper = pairs[0][i], &lower = pairs[0][i + 1];
    return block_.multiply_tiles({upper[0], lower[0], upper[1], lower[1]}, pairs[1][j], sums);
  });
}

/// Each x as two numbers of 11 significant bits each: its nearest, and the rest.
Factors WarpSums::split(const Fragment& fragment) const {
  constexpr uint32_t dropped = (1 << 13) - 1;
  Factors parts{fragment, fragment};
  for (size_t row = 0; row < fragment.size(); ++row) {
    for (int step = 0; step < quad; ++step) {
      Value* x = fragment[row][step];
      Value* bits =
          b_.CreateAdd(b_.CreateBitCast(x, b_.getInt32Ty()), b_.getInt32(dropped / 2 + 1));
      parts[0][row][step] = b_.CreateBitCast(b_.CreateAnd(bits, ~dropped), b_.getFloatTy());
      parts[1][row][step] = b_.CreateFSub(x, parts[0][row][step]);
    }
  }
  return parts;
}

/// Three products of the parts make up one in f32. The tensor cores round toward zero, so they
/// sum only one chunk, small terms first.
void WarpSums::add_exactly(const Factors& chunk) {
  const Factors left = split(chunk[0]), right = split(chunk[1]);
  update([&](int i, int j, Tile sums) {
    Tile terms;
    terms.fill(b_.constant(ir::DType::f32, {}));
    for (const auto& [x, y] : {std::pair(1, 0), std::pair(0, 1), std::pair(0, 0)}) {
      for (int k = 0; k < quad; k += 2) {
        terms = block_.multiply_tiles(
            {left[x][i][k], left[x][i + 1][k], left[x][i][k + 1], left[x][i + 1][k + 1]},
            {right[y][j][k], right[y][j][k + 1]}, terms);
      }
    }
    for (int corner = 0; corner < 4; ++corner)
      sums[corner] = b_.CreateFAdd(sums[corner], terms[corner]);
    return sums;
  });
}

}  // namespace fg::codegen
