// Filling in tokens from those on both sides of them.
#pragma once

#include "training/paired/classification.h"

namespace fg {

/// The model maps up to "context" ids to [batch, time, vocabulary] logits for the token that
/// belongs at each place. The last id of the vocabulary is the blank, which hides a token.
Objective masked_tokens(std::function<Tensor(const Input&)> forward);

/// That, or the classification of `passages()` if the data are rows of a text and a label. The
/// setting "task" says which: "fill" or "classify". A run of either can be fine-tuned for the
/// other.
Objective fill_or_classify(std::function<Tensor(const Input&)> fill, Classifier classify);

}  // namespace fg
