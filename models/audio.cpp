// A transformer over the frames of a spectrogram, whose mean output names the class.
#include "models/defaults.h"
#include "models/models.h"
#include "models/senses.h"
#include "models/transformer.h"
#include "training/paired/classification.h"

namespace fg::models {
namespace {

Tensor audio_forward(const Input& in, int64_t classes) {
  const Module model(in.graph());
  const Tensor x =
      Block(in.settings, in.training, lively_gain).stack(model, sound_tokens(model, in));
  return (model / "head").linear(mean(x, 1), classes, 0.1);
}

void configure_audio(Settings& settings, const DataSize& data) {
  suggest_sound_patch(settings, data);
  suggest_blocks(settings, data.items > 20'000 ? 128 : 64, 3);
  settings.suggest("batch", 32);
  suggest_steps(settings, data.items, 200, 600, 20'000);
  settings.suggest("label-smoothing", 0.1);
  suggest_block_descent(settings, 0.1);
}

}  // namespace

Model audio() {
  return {.name = "audio",
          .summary = "A transformer that labels sounds by their spectrograms",
          .options = join({sense_options(), transformer_options()}),
          .configure = configure_audio,
          .objective = classification(sound_inputs(), audio_forward),
          .head = "head",
          .patience = 0};  // its loss wavers until the rate has fallen
}

}  // namespace fg::models
