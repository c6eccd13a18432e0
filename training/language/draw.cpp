#include "training/language/draw.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "ir/error.h"

namespace fg::training {
namespace {

struct Candidate {
  double weight;
  int32_t token;
};

/// One step of SplitMix64.
uint64_t split_mix(uint64_t x) {
  x += 0x9E3779B97F4A7C15;
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

bool is_likelier(const Candidate& a, const Candidate& b) {
  return a.weight != b.weight ? a.weight > b.weight : a.token < b.token;
}

double total_weight(const std::vector<Candidate>& candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) total += candidate.weight;
  return total;
}

/// The first candidate at which the running weight exceeds `share` of the total.
size_t quantile_of(const std::vector<Candidate>& candidates, double share) {
  double rest = share * total_weight(candidates);
  for (size_t i = 0; i < candidates.size(); ++i) {
    rest -= candidates[i].weight;
    if (rest < 0) return i;
  }
  return candidates.size() - 1;
}

}  // namespace

double uniform_draw(uint64_t seed, uint64_t sample, uint64_t position) {
  return (split_mix(split_mix(split_mix(seed) ^ sample) ^ position) >> 11) * 0x1p-53;
}

int32_t draw_token(std::span<const float> logits, const DrawRule& rule, double uniform) {
  const auto best = std::ranges::max_element(logits);
  if (!std::isfinite(*best)) fail("the model's predictions are not finite");
  if (rule.temperature == 0) return best - logits.begin();

  std::vector<Candidate> candidates;
  candidates.reserve(logits.size());
  for (int32_t token = 0; token < std::ssize(logits); ++token) {
    const double weight = std::exp((logits[token] - *best) / rule.temperature);
    if (weight > 0) candidates.push_back({weight, token});
  }
  if (rule.top_k > 0 && rule.top_k < std::ssize(candidates)) {
    std::ranges::partial_sort(candidates, candidates.begin() + rule.top_k, is_likelier);
    candidates.resize(rule.top_k);
  }
  if (rule.top_p < 1) {
    std::ranges::sort(candidates, is_likelier);
    candidates.resize(quantile_of(candidates, rule.top_p) + 1);
  }
  return candidates[quantile_of(candidates, uniform)].token;
}

}  // namespace fg::training
