#include "training/writing/bleu.h"

#include <cmath>
#include <set>
#include <vector>

#include "training/text/pieces.h"

namespace fg::training {
namespace {

using Words = std::vector<std::string_view>;

std::multiset<Words> ngrams_in(const Words& words, size_t order) {
  std::multiset<Words> ngrams;
  for (size_t end = order; end <= words.size(); ++end) {
    ngrams.emplace(words.begin() + (end - order), words.begin() + end);
  }
  return ngrams;
}

}  // namespace

std::vector<std::string_view> words_in(std::string_view text) {
  Words words;
  for_each_piece(text, TokenKind::word, [&](std::string_view word) { words.push_back(word); });
  return words;
}

void Bleu::add(std::string_view text, std::string_view reference) {
  const Words written = words_in(text), right = words_in(reference);
  reference_words_ += right.size();
  longest_reference_ = std::max(longest_reference_, right.size());
  for (size_t n = 0; n < orders; ++n) {
    std::multiset<Words> unmatched = ngrams_in(right, n + 1);
    for (const Words& ngram : ngrams_in(written, n + 1)) {
      ++written_[n];
      if (unmatched.extract(ngram)) ++matched_[n];
    }
  }
}

double Bleu::score() const {
  if (matched_.front() == 0 || written_.back() == 0) return 0;
  double log_score = std::min(0.0, 1 - 1.0 * reference_words_ / written_.front());
  double stand_in = 1;  // the orders with no match count a half, a quarter and so on
  for (size_t n = 0; n < orders; ++n) {
    if (matched_[n] == 0) stand_in /= 2;
    log_score += std::log((matched_[n] > 0 ? matched_[n] : stand_in) / written_[n]) / orders;
  }
  return 100 * std::exp(log_score);
}

}  // namespace fg::training
