// A hierarchy in the manner of WaveNet: each level joins neighbouring pairs, so that eight letters
// become four, two and one.
#include "gallery.h"

gallery::Example gallery::wavenet(const fg::Graph& g, Size size) {
  const fg::Module net(g);
  auto text = g.input("text", fg::i32, {size.batch, 9});
  auto x = (net / "embedding").embedding(text.slice(1, 0, 8), letters, 24);
  for (int level = 0; x.size(1) > 1; ++level) {
    auto pairs = x.reshape({size.batch, -1, 2 * x.size(2)});
    x = (net / "hidden" / level).project(pairs, size.width);
    x = tanh((net / "norm" / level).batch_norm(x));
  }
  auto logits = (net / "output").linear(x.squeeze(1), letters);
  return {cross_entropy(logits, text.select(1, 8)), fg::Sgd{.lr = 0.1}, english(text)};
}
