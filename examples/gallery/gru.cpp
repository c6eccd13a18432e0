// A gated recurrent unit over 32 letters. The recurrence is an ordinary loop, which tracing
// unrolls.
#include "gallery.h"

gallery::Example gallery::gru(const fg::Graph& g, Size size) {
  const fg::Module net(g);
  auto text = g.input("text", fg::i32, {size.batch, 33});
  auto embedded = (net / "embedding").embedding(text.slice(1, 0, 32), letters, size.width);
  auto h = g.zeros({size.batch, size.width});
  std::vector<fg::Tensor> states;
  for (const fg::Tensor& x : unbind(embedded, 1)) {
    auto [x_reset, x_keep, x_new] = fg::chunk<3>((net / "input").linear(x, 3 * size.width), -1);
    auto [h_reset, h_keep, h_new] = fg::chunk<3>((net / "state").linear(h, 3 * size.width), -1);
    auto candidate = tanh(x_new + sigmoid(x_reset + h_reset) * h_new);
    h = lerp(candidate, h, sigmoid(x_keep + h_keep));
    states.push_back(h);
  }
  auto logits = (net / "output").linear(stack(states, 1), letters);
  return {cross_entropy(logits, text.slice(1, 1, 33)), fg::AdamW{.lr = 3e-3}, english(text)};
}
