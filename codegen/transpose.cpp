#include "codegen/transpose.h"

namespace fg::codegen {

void emit_transpose(Builder& b, std::vector<Value*>& vectors) {
  const int size = static_cast<int>(vectors.size());
  // Each round swaps the off-diagonal blocks of one size, between pairs of rows that far apart.
  for (int block = size / 2; block > 0; block /= 2) {
    std::vector<int> upper(size), lower(size);
    for (int lane = 0; lane < size; ++lane) {
      upper[lane] = lane & block ? size + lane - block : lane;
      lower[lane] = lane & block ? size + lane : lane + block;
    }
    for (int i = 0; i < size; ++i) {
      if (i & block) continue;
      Value *first = vectors[i], *second = vectors[i + block];
      vectors[i] = b.CreateShuffleVector(first, second, upper);
      vectors[i + block] = b.CreateShuffleVector(first, second, lower);
    }
  }
}

}  // namespace fg::codegen
