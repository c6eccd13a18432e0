#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace fg::training {

/// A text without the boundary, token 0, at either end.
struct Hypothesis {
  std::vector<int32_t> tokens;
  double log_probability = 0;
  bool is_final = false;  // a higher limit would find the same
};

/// Gives each row the text of the row `parents[row]` and then `tokens[row]`. Returns the log
/// probabilities of the next token, [rows, vocabulary].
using Extend = std::function<std::span<const float>(std::span<const int32_t> parents,
                                                    std::span<const int32_t> tokens)>;

/// For each input, the text with the best mean log probability that a search over `width` rows
/// finds. A width of 1 is greedy. `extend` is called at most `limit` times.
std::vector<Hypothesis> beam_search(int64_t inputs, int64_t width, int64_t limit,
                                    const Extend& extend);

}  // namespace fg::training
