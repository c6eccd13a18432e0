#pragma once

#include <functional>

#include "training/source.h"

namespace fg {

/// A short code for pictures or sounds. It is trained first, and then stays as it is.
struct Codec {
  /// To f32 codes of [batch, ...].
  std::function<Tensor(const Input& inputs)> encode;
  /// From codes to inputs of that shape.
  std::function<Tensor(const Input& codes, const Shape& shape)> decode;
  /// Changes the inputs at random, for both stages of training. Optional.
  std::function<Tensor(const Input& inputs)> vary;
};

}  // namespace fg
