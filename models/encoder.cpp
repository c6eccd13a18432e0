// A transformer in which every token sees every other (Devlin et al., 2019), with rotary positions.
#include "frontend/nn.h"
#include "models/defaults.h"
#include "models/models.h"
#include "models/transformer.h"
#include "training/language/masked_tokens.h"

namespace fg::models {
namespace {

Tensor table_of(const Input& in) {
  return token_table(Module(in.graph()), in.vocabulary, in.settings.integer("embedding"));
}

Tensor encode(const Input& in) {
  Block block(in.settings, in.training, lively_gain);
  block.mask = padding_mask(in.present);
  block.rotation = in.graph().arange(in.values.size(1));
  return block.stack(Module(in.graph()), table_of(in)[in.values]);
}

Tensor fill(const Input& in) { return linear(encode(in), table_of(in)); }

/// The mean over the tokens.
Tensor represent(const Input& in) {
  const Tensor present = in.present.unsqueeze(-1);
  return sum(where(present, encode(in), 0), 1) / sum(present, 1);
}

Tensor classify(const Input& in, int64_t classes) {
  return Module(in.graph(), "head").linear(represent(in), classes, 0.1);
}

void configure_encoder(Settings& settings, const DataSize& data) {
  if (settings.text("task") == "classify") {
    suggest_blocks(settings, 64, 2);
    settings.suggest("batch", 32);
    suggest_steps(settings, data.items, 3, 300, 3000);
  } else {
    settings.suggest("context", 64);
    const bool is_small = data.targets < 100'000;
    suggest_blocks(settings, is_small ? 64 : 96, is_small ? 2 : 3);
    settings.suggest("batch", std::clamp<int64_t>(2048 / settings.integer("context"), 1, 32));
    const int64_t windows = data.targets / settings.integer("context");
    suggest_steps(settings, windows, settings.has("from") ? 2 : 20, 600, 3000);
  }
  require_rotary_heads(settings);
  suggest_block_descent(settings, 0.1);
}

}  // namespace

Model encoder() {
  const Option context = option::size("context", "The most tokens that it reads together");
  return {.name = "encoder",
          .summary = "A transformer that fills in hidden tokens, or labels texts",
          .options = join({{context.adjustable()}, transformer_options()}),
          .configure = configure_encoder,
          .objective = fill_or_classify(fill, classify),
          .embedding = "wte.weight",
          .head = "head",
          .represent = represent};
}

}  // namespace fg::models
