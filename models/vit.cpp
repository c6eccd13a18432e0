// A vision transformer (Dosovitskiy et al., 2021): square patches, and a token for the class.
#include "models/defaults.h"
#include "models/models.h"
#include "models/senses.h"
#include "models/transformer.h"
#include "training/paired/classification.h"

namespace fg::models {
namespace {

Tensor vit_forward(const Input& in, int64_t classes) {
  const Module model(in.graph());
  const Tensor patches = picture_tokens(model, in);
  const int64_t batch = patches.size(0), width = patches.size(2);
  const Tensor token = (model / "token").weight({1, width}, init::normal());
  const Tensor x = cat({token.expand({batch, 1, width}), patches}, 1);
  const Block block(in.settings, in.training, lively_gain);
  return (model / "head").linear(block.stack(model, x).select(1, 0), classes, 0.1);
}

void configure_vit(Settings& settings, const DataSize& data) {
  suggest_picture_patch(settings, data);
  suggest_blocks(settings, data.items > 20'000 ? 128 : 64, 3);
  settings.suggest("batch", 64);
  suggest_steps(settings, data.items, 20, 600, 20'000);
  settings.suggest("label-smoothing", 0.1);
  suggest_block_descent(settings, 0.05);
}

}  // namespace

Model vit() {
  return {.name = "vit",
          .summary = "A vision transformer that labels pictures",
          .options = join({sense_options(), transformer_options()}),
          .configure = configure_vit,
          .objective = classification(picture_inputs(), vit_forward),
          .head = "head",
          .patience = 0};  // its loss wavers until the rate has fallen
}

}  // namespace fg::models
