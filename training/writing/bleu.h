#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace fg::training {

std::vector<std::string_view> words_in(std::string_view text);

/// BLEU (Papineni et al., 2002) over a corpus with one reference for each text, as sacreBLEU
/// computes it with no tokenizer: words are split at white space, and case counts.
class Bleu {
 public:
  void add(std::string_view text, std::string_view reference);

  /// From 0 to 100.
  double score() const;
  /// Whether even the references would score above 0: one of them must have four words.
  bool applies() const { return longest_reference_ >= orders; }

 private:
  static constexpr size_t orders = 4;

  std::array<int64_t, orders> matched_{}, written_{};  // n-grams of each order
  int64_t reference_words_ = 0;
  size_t longest_reference_ = 0;
};

}  // namespace fg::training
