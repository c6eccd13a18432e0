#include "codegen/strided.h"

#include <numeric>

namespace fg::codegen {
namespace {

/// One of the `stride` whole vectors that the lanes are spread over.
struct Stretch {
  Stretch(Builder& b, llvm::Type* vector_type, Value* start, int stride, int number,
          Value* lanes_mask) {
    const int width =
        static_cast<int>(llvm::cast<llvm::FixedVectorType>(vector_type)->getNumElements());
    for (int place = number * width; place < (number + 1) * width; ++place) {
      lanes.push_back(place % stride == 0 ? place / stride : width);
    }
    address = b.CreateConstGEP1_64(vector_type->getScalarType(), start, int64_t{number} * width);
    if (!lanes_mask) lanes_mask = b.widen(b.getTrue(), width);
    mask = spread(b, lanes_mask);
  }

  Value* spread(Builder& b, Value* vector) const {
    return b.CreateShuffleVector(vector, llvm::Constant::getNullValue(vector->getType()), lanes);
  }

  std::vector<int> lanes;  // the one that each element holds; past the last for none
  Value *address, *mask;
};

llvm::Align alignment_of(llvm::Type* type) { return llvm::Align(type->getScalarSizeInBits() / 8); }

}  // namespace

Value* emit_strided_load(Builder& b, llvm::Type* vector_type, Value* start, int stride,
                         Value* mask) {
  Value* zero = llvm::Constant::getNullValue(vector_type);
  Value* result = zero;
  for (int number = 0; number < stride; ++number) {
    const Stretch stretch(b, vector_type, start, stride, number, mask);
    Value* loaded = nullptr;
    if (mask) {
      loaded = b.CreateMaskedLoad(vector_type, stretch.address, alignment_of(vector_type),
                                  stretch.mask, zero);
    } else {
      loaded = b.CreateAlignedLoad(vector_type, stretch.address, alignment_of(vector_type));
    }
    const int width = static_cast<int>(stretch.lanes.size());
    std::vector<int> picks(width);
    std::iota(picks.begin(), picks.end(), 0);
    for (int element = 0; element < width; ++element) {
      if (stretch.lanes[element] < width) picks[stretch.lanes[element]] = width + element;
    }
    result = b.CreateShuffleVector(result, loaded, picks);
  }
  return result;
}

void emit_strided_store(Builder& b, Value* vector, Value* start, int stride, Value* mask) {
  for (int number = 0; number < stride; ++number) {
    const Stretch stretch(b, vector->getType(), start, stride, number, mask);
    b.CreateMaskedStore(stretch.spread(b, vector), stretch.address, alignment_of(vector->getType()),
                        stretch.mask);
  }
}

}  // namespace fg::codegen
