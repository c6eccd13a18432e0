#pragma once

#include <functional>

#include "training/source.h"

namespace fg {

/// Maps a batch of inputs to logits of [batch, classes].
using Classifier = std::function<Tensor(const Input& input, int64_t classes)>;

/// Gives each input one label. The data are rows of an input and its label, or class folders of
/// files. A run with the same kind of input and no labels can be fine-tuned into one.
Objective classification(InputKind kind, Classifier classifier);

}  // namespace fg
