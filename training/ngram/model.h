#pragma once

#include <span>
#include <vector>

#include "training/ngram/counts.h"
#include "training/ngram/smoothing.h"
#include "training/safetensors.h"

namespace fg::training::ngram {

inline constexpr int max_context = 32;

/// The terms of smoothing.h's recurrence for one level of the tree.
struct Terms {
  std::vector<float> backoffs;  ///< For each context.
  std::vector<float> shares;    ///< For each n-gram.
};

/// A language model made of counts, whose size is in proportion to the n-grams seen.
class Model {
 public:
  /// Counts the training split, and fits the smoothing's constants to the validation split.
  static Model fit(const TextData& data, int64_t context, Smoothing smoothing);

  /// Views of all that the model holds, and the model that such tensors describe.
  std::vector<TensorView> tensors() const;
  static Model load(std::span<const TensorView> tensors, const Vocabulary& vocabulary);

  int context() const { return tree_.context; }
  /// The number of terms that it holds.
  int64_t parameters() const;

  /// `history` is the item so far, with or without what came before, or the stream so far.
  double probability(std::span<const int32_t> history, int32_t token) const;
  /// The probability of each token of the vocabulary.
  std::vector<float> distribution(std::span<const int32_t> history) const;

  /// In nats, for the corpus's last tokens: all but the first boundary of a list, and all of a
  /// stream that have a full context. Fails if there are none.
  std::vector<float> losses(const Corpus& corpus) const;

 private:
  Model(Tree tree, std::vector<Terms> terms, int32_t vocabulary)
      : tree_(std::move(tree)), terms_(std::move(terms)), vocabulary_(vocabulary) {}

  Tree tree_;
  std::vector<Terms> terms_;
  int32_t vocabulary_;
};

}  // namespace fg::training::ngram
