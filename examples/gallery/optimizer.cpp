// An optimizer of one's own, on a small MLP.
#include "gallery.h"

namespace {

/// LAMB (You et al., 2020): Adam's direction, at a length in proportion to the parameter's own.
fg::Tensor lamb(const fg::Descent& d) {
  const auto average = [&](const char* label, const fg::Tensor& value, double beta) {
    const auto next = [&](const fg::Tensor& old) { return lerp(old, value, 1 - beta); };
    return d.moment(label, next) / (1 - pow(beta, d.count));
  };
  auto first = average("first", d.gradient, 0.9);
  auto direction = first / (sqrt(average("second", square(d.gradient), 0.999)) + 1e-6);
  auto own = norm(d.parameter), proposed = norm(direction);
  return d.rate * where((own > 0) & (proposed > 0), own / proposed, 1) * direction;
}

}  // namespace

gallery::Example gallery::optimizer(const fg::Graph& g, Size size) {
  const fg::Module net(g);
  auto text = g.input("text", fg::i32, {size.batch, 4});
  auto x = (net / "embedding").embedding(text.slice(1, 0, 3), letters, 10).flatten(1);
  for (int layer = 0; layer < 2; ++layer) x = tanh((net / "hidden" / layer).linear(x, size.width));
  auto loss = cross_entropy((net / "output").linear(x, letters), text.select(1, 3));
  return {loss, {.lr = 0.01, .change = lamb}, english(text)};
}
