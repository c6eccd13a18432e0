// Text to speech. A codec rounds a few numbers for each moment of a spectrogram into one token
// (Mentzer et al., 2024), and the model of seq2seq translates a text into those tokens.
#include "models/defaults.h"
#include "models/models.h"
#include "models/senses.h"
#include "models/seq2seq.h"
#include "training/media/speech.h"

namespace fg::models {
namespace {

constexpr int64_t sound_codec_width = 128;

/// A layer over each time of [batch, time, width] and the two beside it.
Tensor hear_around(const Module& module, const Tensor& x) {
  return gelu_tanh(module.linear(unfold(x, 1, 3, {.padding = 1}).flatten(2), sound_codec_width));
}

Tensor encode_sound(const Input& in) {
  const Module encoder(in.graph(), "codec.encoder");
  const Tensor moments = 4 * to_moments(in.values, in.settings.integer("patch")) - 1;
  const Tensor x =
      hear_around(encoder / 1, gelu_tanh((encoder / 0).linear(moments, sound_codec_width)));
  const Tensor code = (largest_speech_code + 0.49) *
                      tanh((encoder / "output").linear(x, in.settings.integer("latent")));
  return code + (floor(code + 0.5) - code).detach();  // the gradient passes the rounding by
}

Tensor decode_sound(const Input& in, const Shape& shape) {
  const Module decoder(in.graph(), "codec.decoder");
  const Tensor x = hear_around(decoder / 1, hear_around(decoder / 0, in.values));
  return (decoder / "output")
      .linear(x, in.settings.integer("patch") * shape[2], 0.1)
      .reshape({shape[0], -1, shape[2]})
      .slice(1, 0, shape[1]);
}

/// Gently, as the voice will sound like what it hears.
Tensor vary_sound(const Input& in) {
  const double strength = in.settings.real("augment");
  return strength > 0 ? warp_sounds(in.values, strength / 3) : in.values;
}

void configure_speak(Settings& settings, const DataSize& data) {
  suggest_sound_patch(settings, data);
  suggest_blocks(settings, 96, 2);
  settings.suggest("batch", 32);
  suggest_steps(settings, data.items, 200, 2000, 20'000);
  suggest_codec_steps(settings, 3000);
  suggest_block_descent(settings, 0.05);
}

}  // namespace

Model speak() {
  const Option digits =
      option::size("latent", "The digits of a token, which each have five values");
  return {
      .name = "speak",
      .summary = "A transformer that says a text, through a codec's tokens",
      .options = join({{digits.between(1, 6).or_else(4)}, sense_options(), transformer_options()}),
      .configure = configure_speak,
      .objective = speech({encode_sound, decode_sound, vary_sound}, seq2seq_forward)};
}

}  // namespace fg::models
