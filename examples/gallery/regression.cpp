// A regression on the caller's own float arrays. Each batch is a span of them.
#include <cmath>

#include "gallery.h"

gallery::Example gallery::regression(const fg::Graph& g, Size size) {
  constexpr int64_t features = 16, batches = 100;
  std::vector<float> rows(batches * size.batch * features), answers;
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = static_cast<float>(std::sin(i * i));
  for (size_t i = 0; i < rows.size(); i += features)
    answers.push_back(rows[i] * rows[i + 1] + std::abs(rows[i + 2]));

  const fg::Module net(g);
  auto x = g.input("rows", fg::f32, {size.batch, features});
  for (int layer = 0; layer < 2; ++layer) x = gelu((net / "hidden" / layer).linear(x, size.width));
  auto guess = (net / "output").linear(x, 1).squeeze(1);
  auto loss = mse_loss(guess, g.input("answers", fg::f32, {size.batch}));

  const auto next_rows = [=](fg::Program& program, std::mt19937& random) {
    const int64_t first =
        std::uniform_int_distribution<int64_t>(0, batches - 1)(random) * size.batch;
    program.feed("rows", std::span(rows).subspan(first * features, size.batch * features));
    program.feed("answers", std::span(answers).subspan(first, size.batch));
  };
  return {loss, fg::Sgd{.lr = 0.02, .momentum = 0.9}, next_rows};
}
