// Writing a text for an input, such as a translation or a caption.
#pragma once

#include "training/language/objectives.h"
#include "training/source.h"

namespace fg {

/// The tokens written so far, which start with the boundary, and the input that they are for. The
/// same forward function serves for training, for reading an input and for each step of decoding.
struct Writing : Sequence {
  const Input& source;
  /// Whatever the logits need of the source must pass through here, as [batch, ...]. Decoding then
  /// computes it once, and gives a copy to each of the texts that it tries.
  std::function<Tensor(const std::string& name, const Tensor& x)> hold;
};

/// Returns [batch, time, vocabulary] logits for the token after each. It must be causal.
using WritingModel = std::function<Tensor(const Writing&)>;

/// Learns from rows of an input, a tab and its text.
Objective writing(const InputKind& input, WritingModel forward);

namespace training {

/// The model sees the `right` tokens after token 0, and predicts each of them and then token 0.
/// Training smooths the targets by the setting "label-smoothing".
Losses teacher_forced(const WritingModel& model, const Input& source, const Input& right);

}  // namespace training
}  // namespace fg
