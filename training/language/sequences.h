// The two ways to show a causal model its tokens: all at once, or a few after those in a cache.
#pragma once

#include "training/language/objectives.h"

namespace fg::training {

/// Returns x: what `remember` and `hold` do when there is no later step.
Tensor keep_nothing(const std::string& name, const Tensor& x);

/// A sequence from its start, with nothing to remember.
Sequence whole_sequence(const Tokens& tokens);

/// Tokens from the position `start` on, after others that caches of this capacity hold. Each row
/// continues the one that `parents` names, if that is defined, and otherwise its own.
Sequence cached_sequence(const Tokens& tokens, const Tensor& start, int64_t capacity,
                         const Tensor& parents = {});

}  // namespace fg::training
