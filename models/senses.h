// How pictures and sounds become tokens for the transformer block.
#pragma once

#include "frontend/module.h"
#include "training/media/sources.h"

namespace fg::models {

/// --patch and --augment.
Options sense_options();
/// Suggests the patch for inputs of this shape, and refuses one that is larger than they are.
void suggest_picture_patch(Settings& settings, const DataSize& data);
void suggest_sound_patch(Settings& settings, const DataSize& data);

/// [batch, tokens, "embedding"], with positions: a token for each square patch. In training each
/// picture is first turned, scaled and shifted a little.
Tensor picture_tokens(const Module& module, const Input& pictures);
/// The same with a token for every few frames. In training each sound is first stretched and
/// shifted in time and in pitch, and parts of it are hidden.
Tensor sound_tokens(const Module& module, const Input& sounds);

/// From [batch, rows, columns, channels] to [batch, rows / side, columns / side, a patch's
/// numbers], after zeros where `side` does not divide, and back to a shape like the first.
Tensor to_patches(const Tensor& x, int64_t side);
Tensor from_patches(const Tensor& patches, int64_t side, const Shape& shape);

/// The same for squares that may overlap.
Tensor square_windows(const Tensor& x, int64_t side, const WindowOptions& options);
/// From [batch, frames, bands] to [batch, frames / count, count * bands], likewise.
Tensor to_moments(const Tensor& x, int64_t count);

/// Adds a learned vector for each position to x of [batch, tokens, width]. Fails if there are too
/// many tokens.
Tensor with_positions(const Module& module, const Tensor& x);

/// Stretches and delays spectrograms at random, by more if `strength` is above 1.
Tensor warp_sounds(const Tensor& levels, double strength);

}  // namespace fg::models
