// Predicting the next token of a text: what a language model is given, and what it returns.
#pragma once

#include <functional>
#include <string>

#include "frontend/graph.h"
#include "training/model.h"

namespace fg {

/// The argument of a language model's forward function.
struct Tokens {
  Tensor ids;  // i32 [batch, time]
  int64_t vocabulary = 0;
  const Settings& settings;
  bool training = false;

  Graph graph() const { return ids.graph(); }
};

/// Tokens that may continue ones that the model has already seen. The same forward function then
/// serves for training, for a prompt, and for decoding with a cache.
struct Sequence : Tokens {
  Tensor positions;      // i32 [time]
  Tensor key_positions;  // i32 [keys]: of all that `remember` returns
  /// Takes something of [batch, time, ...] that later tokens need, such as attention's keys, and
  /// returns it for every key position: [batch, keys, ...]. Positions ahead hold stale numbers.
  std::function<Tensor(const std::string& name, const Tensor& x)> remember;
  /// Cuts [batch, time, ...] to the times whose logits are wanted. Calling it only saves work.
  std::function<Tensor(const Tensor& x)> wanted;
};

struct Prediction {
  Prediction(Tensor logits, Tensor penalty = {})
      : logits(std::move(logits)), penalty(std::move(penalty)) {}

  Tensor logits;
  Tensor penalty;  // a scalar that training adds to the loss
};

/// The loss of each target, from logits of [..., vocabulary] and targets of [...].
using TokenLoss =
    std::function<Tensor(const Tensor& logits, const Tensor& targets, const Settings& settings)>;

/// The model maps the last "context" tokens to [batch, vocabulary] logits for the next. If it has
/// no such setting, it sees one. A `loss` replaces cross-entropy, in training only.
Objective next_token(std::function<Prediction(const Tokens&)> forward, TokenLoss loss = {});

/// The model maps up to "context" tokens to [batch, time, vocabulary] logits for the token after
/// each. It must be causal, which is also what keeps padding from mattering.
Objective every_next_token(std::function<Prediction(const Sequence&)> forward, TokenLoss loss = {});

/// Counts of the tokens that follow each "context" tokens, under the "smoothing" setting.
Objective ngram_counts();

}  // namespace fg
