// A deep MLP with batch normalization. Each step also updates the running statistics, which a graph
// on the same weights uses with `batch_norm(x, {.training = false})`.
#include "gallery.h"

gallery::Example gallery::batch_norm(const fg::Graph& g, Size size) {
  const fg::Module net(g);
  auto text = g.input("text", fg::i32, {size.batch, 4});
  auto x = (net / "embedding").embedding(text.slice(1, 0, 3), letters, 10).flatten(1);
  for (int layer = 0; layer < 3; ++layer) {
    x = (net / "hidden" / layer).project(x, size.width);
    x = tanh((net / "norm" / layer).batch_norm(x));
  }
  auto logits = (net / "output").linear(x, letters);
  return {cross_entropy(logits, text.select(1, 3)), fg::Sgd{.lr = 0.1}, english(text)};
}
