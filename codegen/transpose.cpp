#include "codegen/transpose.h"

#include <vector>

namespace fg::codegen {

void emit_transpose(Builder& b, int size, Value* source, int64_t source_stride, Value* rows,
                    Value* destination, int64_t destination_stride) {
  std::vector<Value*> vectors(size);
  for (int i = 0; i < size; ++i) {
    Value* row = b.min(b.count(i), b.plus(rows, -1));
    vectors[i] = b.load_floats(b.floats_after(source, b.times(row, source_stride)), size);
  }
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
  for (int i = 0; i < size; ++i)
    b.store_floats(vectors[i], b.floats_after(destination, i * destination_stride));
}

}  // namespace fg::codegen
