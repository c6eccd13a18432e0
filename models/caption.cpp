// An encoder of pictures or of sound, whose output a decoder reads as the tokens before its text.
#include <map>

#include "models/defaults.h"
#include "models/models.h"
#include "models/senses.h"
#include "models/transformer.h"
#include "training/media/captioning.h"

namespace fg::models {
namespace {

Tensor caption_forward(const Writing& in) {
  const Module encoder(in.graph(), "encoder"), decoder(in.graph(), "decoder");
  Block block(in.settings, in.training, lively_gain);
  const auto tokens_of = in.source.values.dim() == 4 ? picture_tokens : sound_tokens;
  const Tensor prefix = block.stack(encoder, tokens_of(encoder, in.source));

  // The prefix sees none of the text, so it goes through the decoder first and leaves its keys.
  std::map<std::string, Tensor> left;
  block.remember = [&](const std::string& name, const Tensor& x) { return left[name] = x; };
  block.stack(decoder, prefix);
  block.remember = [&](const std::string& name, const Tensor& x) {
    return cat({in.hold(name, left.at(name)), in.remember(name, x)}, 1);
  };
  block.mask = pad(causal_mask(in.positions, in.key_positions), -1, prefix.size(1), 0, /*value=*/1);
  const Tensor table = token_table(decoder, in.vocabulary, prefix.size(2));
  return linear(block.stack(decoder, with_sinusoids(table[in.ids], in.positions)), table);
}

void configure_caption(Settings& settings, const DataSize& data) {
  (data.input.size() == 3 ? suggest_picture_patch : suggest_sound_patch)(settings, data);
  suggest_blocks(settings, data.targets > 100'000 ? 128 : 64, 2);
  settings.suggest("batch", 32);
  suggest_steps(settings, data.items, 20, 2500, 20'000);
  settings.suggest("label-smoothing", 0.1);
  suggest_block_descent(settings, 0.1);
}

}  // namespace

Model caption() {
  return {.name = "caption",
          .summary = "Writes the text for a picture or a sound",
          .options = join({sense_options(), transformer_options()}),
          .configure = configure_caption,
          .objective = captioning(caption_forward),
          .embedding = "decoder.wte.weight"};
}

}  // namespace fg::models
