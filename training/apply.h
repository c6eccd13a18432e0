// Applying a model to inputs that have no targets.
#pragma once

#include <functional>
#include <span>

#include "training/source.h"

namespace fg::training {

/// The batch when a model is only applied. A large picture takes megabytes on its way through.
inline constexpr int64_t inputs_at_once = 64;

/// Calls `visit` with the i32 indices of each batch of `count` inputs, and with how many of them
/// are new: the last batch is filled up with its last index.
void for_each_batch(int64_t count, int64_t batch,
                    const std::function<void(std::span<const int32_t>, int64_t)>& visit);

/// The rows of f32 [batch, width] that `forward` gives, for all the inputs. A long input does not
/// pad the short ones.
Array apply_to_all(Network& network, const Inputs& inputs,
                   const std::function<Tensor(const Input&)>& forward);

}  // namespace fg::training
