#include "frontend/module.h"
#include "models/defaults.h"
#include "models/models.h"
#include "training/language/objectives.h"

namespace fg::models {
namespace {

Tensor bigram_forward(const Tokens& in) {
  const Module table(in.graph(), "logits");
  return table.weight({in.vocabulary, in.vocabulary}, init::zeros())[in.ids.squeeze(1)];
}

void configure_bigram(Settings& settings, const DataSize& data) {
  settings.suggest("batch", 256);
  suggest_steps(settings, data.targets, 10, 500, 20'000);
  suggest_optimizer(settings, "adamw", {.lr = 0.05}, {.lr = 10});
}

}  // namespace

Model bigram() {
  return {.name = "bigram",
          .summary = "A learned table of logits for the token after each token",
          .configure = configure_bigram,
          .objective = next_token(bigram_forward),
          .embedding = "logits.weight"};
}

}  // namespace fg::models
