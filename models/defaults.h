// What the models' `configure` functions share.
#pragma once

#include <algorithm>

#include "ir/rounding.h"
#include "models/transformer.h"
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

/// Gives a codec a third of the steps, up to `most`. Fine-tuning keeps the codec that it has.
inline void suggest_codec_steps(Settings& settings, int64_t most) {
  const bool has_codec = settings.has("from") || settings.has("weights");
  settings.suggest("codec-steps", has_codec ? 0 : std::min(settings.integer("steps") / 3, most));
}

/// Suggests blocks of about this width, with no dropout, and checks their heads.
inline void suggest_blocks(Settings& settings, int64_t width, int64_t layers) {
  settings.suggest("layers", layers);
  settings.suggest("heads", 4);
  settings.suggest("embedding", ir::round_up(width, settings.integer("heads")));
  settings.suggest("dropout", 0.0);
  settle_heads(settings);
}

/// Suggests how to train those blocks, once their width and the steps are known.
inline void suggest_block_descent(Settings& settings, double weight_decay) {
  settings.suggest("clip", 1.0);
  settings.suggest("beta2", 0.99);
  settings.suggest("warmup", std::min<int64_t>(200, settings.integer("steps") / 10));
  const double lr = std::min(3e-3, 0.25 / settings.integer("embedding"));
  suggest_optimizer(settings, "adamw", {.lr = lr, .weight_decay = weight_decay}, {.lr = 0.1});
}

}  // namespace fg::models
