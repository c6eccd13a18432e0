#pragma once

#include <cstdint>
#include <span>

namespace fg::training {

/// How a token is chosen from a model's logits.
struct DrawRule {
  double temperature = 1;  // 0 takes the likeliest token
  int64_t top_k = 0;       // keeps the k likeliest; 0 keeps all
  double top_p = 1;        // of those, keeps the fewest that together have this probability
};

/// A number in [0, 1) that depends only on its arguments, so that a sample does not change with
/// how many are drawn beside it.
double uniform_draw(uint64_t seed, uint64_t sample, uint64_t position);

/// The token at the quantile `uniform` of the distribution that `rule` makes of `logits`.
int32_t draw_token(std::span<const float> logits, const DrawRule& rule, double uniform);

}  // namespace fg::training
