// Vaswani et al. (2017), with pre-norm blocks: an encoder, and a decoder that attends to it.
#include "models/seq2seq.h"

#include "models/defaults.h"
#include "models/models.h"
#include "models/transformer.h"
#include "training/language/sentences.h"

namespace fg::models {

Tensor seq2seq_forward(const Writing& in) {
  const Module encoder(in.graph(), "encoder"), decoder(in.graph(), "decoder");
  const Input& source = in.source;
  const int64_t width = in.settings.integer("embedding");

  Block reading(in.settings, in.training, lively_gain);
  reading.mask = padding_mask(source.present);
  const Tensor words = token_table(encoder, source.vocabulary, width)[source.values];
  const Tensor positions = in.graph().arange(words.size(1));

  Block writing(in.settings, in.training, lively_gain);
  writing.mask = causal_mask(in.positions, in.key_positions);
  writing.remember = in.remember;
  writing.memory = reading.stack(encoder, with_sinusoids(words, positions));
  writing.memory_mask = in.hold("mask", reading.mask);
  writing.hold = in.hold;
  const Tensor table = token_table(decoder, in.vocabulary, width);
  return linear(writing.stack(decoder, with_sinusoids(table[in.ids], in.positions)), table);
}

namespace {

void configure_seq2seq(Settings& settings, const DataSize& data) {
  settings.suggest("dropout", 0.1);
  suggest_blocks(settings, data.targets < 20'000 ? 64 : 128, 2);
  settings.suggest("batch", std::clamp<int64_t>(1000 * data.items / data.targets, 8, 64));
  suggest_steps(settings, data.items, settings.has("from") ? 2 : 7, 1500, 20'000);
  settings.suggest("label-smoothing", 0.1);
  settings.suggest("beta2", 0.98);
  settings.suggest("warmup", std::min<int64_t>(300, settings.integer("steps") / 10));
  const double lr = std::min(5e-3, 0.64 / settings.integer("embedding"));
  suggest_optimizer(settings, "adamw", {.lr = lr, .weight_decay = 0.1}, {.lr = 0.1});
}

}  // namespace

Model seq2seq() {
  return {.name = "seq2seq",
          .summary = "An encoder and a decoder that translate one text into another",
          .options = transformer_options(),
          .configure = configure_seq2seq,
          .objective = writing(sentences(), seq2seq_forward),
          .embedding = "decoder.wte.weight"};
}

}  // namespace fg::models
