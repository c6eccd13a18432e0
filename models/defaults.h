// What the models' `configure` functions share.
#pragma once

#include <algorithm>

#include "training/model.h"

namespace fg::models {

struct Rates {
  double lr = 0;
  double weight_decay = 0;
};

/// Suggests an optimizer, and the rates that suit whichever holds. Fine-tuning goes more gently.
inline void suggest_optimizer(Settings& settings, const char* optimizer, Rates adamw, Rates sgd) {
  settings.suggest("optimizer", optimizer);
  const Rates rates = settings.text("optimizer") == "sgd" ? sgd : adamw;
  settings.suggest("lr", settings.has("from") ? rates.lr / 5 : rates.lr);
  settings.suggest("weight-decay", rates.weight_decay);
}

/// Suggests the steps that pass over the examples `epochs` times, within bounds.
inline void suggest_steps(Settings& settings, int64_t examples, int64_t epochs, int64_t least,
                          int64_t most) {
  settings.suggest("steps", std::clamp(epochs * examples / settings.integer("batch"), least, most));
}

}  // namespace fg::models
