// Drawing pictures of a given class, by moving noise step by step toward an autoencoder's code.
#pragma once

#include <functional>

#include "training/media/codec.h"

namespace fg {

/// Codes somewhere on a straight line from noise to those of pictures.
struct Noised : Input {
  Tensor time;  // f32 [batch]: 0 is noise, and 1 is a picture's code
  /// i32 [batch]. `vocabulary` counts the classes, and as a label it means any of them.
  Tensor labels;
};

/// Estimates the code minus the noise, as in rectified flow (Liu et al., 2023).
using Velocity = std::function<Tensor(const Noised& codes)>;

/// The data are pictures with labels. The numbers of the codec's codes should be about as large
/// as 1.
Objective latent_diffusion(Codec codec, Velocity velocity);

}  // namespace fg
