// Bengio, Ducharme, Vincent and Jauvin (2003): y = b + Wx + U tanh(d + Hx), where W is optional.
#include <cmath>

#include "frontend/module.h"
#include "frontend/nn.h"
#include "models/defaults.h"
#include "models/models.h"
#include "training/language/objectives.h"

namespace fg::models {
namespace {

Tensor mlp_forward(const Tokens& in) {
  constexpr double quiet = 0.1;  // a gain that starts every token as about equally likely
  // A rare token is seen too seldom to lose the noise that it starts with.
  const double deviation = std::min(1.0, 10 / std::sqrt(1.0 * in.vocabulary));
  const Module model(in.graph());
  const Shape table = {in.vocabulary, in.settings.integer("embedding")};

  const Tensor x = (model / "embedding").weight(table, init::normal(deviation))[in.ids].flatten(1);
  const Tensor h = tanh((model / "hidden").linear(x, in.settings.integer("hidden")));
  Tensor y = (model / "output").linear(watch("hidden", h), in.vocabulary, quiet);
  if (in.settings.flag("direct")) {
    y += linear(x, (model / "direct").weight({in.vocabulary, x.size(1)}, init::kaiming(quiet, 1)));
  }
  return y;
}

void configure_mlp(Settings& settings, const DataSize& data) {
  // Most rows of a large vocabulary seldom have a gradient, which AdamW handles badly.
  const bool has_words = data.classes > 1000, is_small = data.targets < 20'000;
  settings.suggest("context", has_words || is_small ? 4 : 8);
  settings.suggest("embedding", has_words ? 30 : is_small ? 8 : 24);
  settings.suggest("hidden", has_words ? 100 : is_small ? 64 : 512);
  settings.suggest("batch", has_words ? 128 : is_small ? 32 : 256);
  suggest_steps(settings, data.targets, has_words ? 6 : 16, 300, has_words ? 36'000 : 100'000);
  // Decay helps only a model that is large enough to memorize its data.
  const double inputs = 1.0 * settings.integer("context") * settings.integer("embedding");
  const double weights_per_target =
      (inputs + data.classes) * settings.integer("hidden") / data.targets;
  const double most_decay = std::clamp(1000.0 / data.targets, 0.1, 1.0);
  suggest_optimizer(settings, has_words ? "sgd" : "adamw",
                    {.lr = 4e-3, .weight_decay = std::min(most_decay, weights_per_target / 6)},
                    {.lr = has_words ? 1.0 : 0.2, .weight_decay = 5e-5});
}

}  // namespace

Model mlp() {
  return {.name = "mlp",
          .summary = "Embeddings of the last few tokens, through one hidden layer",
          .options = {option::size("context", "Tokens that a prediction sees"),
                      option::size("embedding", "Features of each token"),
                      option::size("hidden", "Hidden units"),
                      option::flag("direct", "Also connect the embeddings to the output")},
          .configure = configure_mlp,
          .objective = next_token(mlp_forward),
          .embedding = "embedding.weight"};
}

}  // namespace fg::models
