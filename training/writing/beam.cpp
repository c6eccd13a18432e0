#include "training/writing/beam.h"

#include <algorithm>
#include <cmath>

#include "ir/error.h"

namespace fg::training {
namespace {

/// The search for one input. It ends once `width` texts have.
class Beam {
 public:
  explicit Beam(size_t width) : width_(width) {}

  bool is_over() const { return open_.empty() || ended_.size() >= width_; }

  /// From the predictions for this beam's rows, writes what each row goes on with.
  void advance(std::span<const float> predictions, std::span<int32_t> parents,
               std::span<int32_t> tokens) {
    std::vector<Hypothesis> next;
    const std::vector<Candidate> candidates = likeliest(predictions);
    for (size_t rank = 0; rank < candidates.size() && next.size() < width_; ++rank) {
      const auto [log_probability, row, token] = candidates[rank];
      if (token == 0) {
        if (rank < width_) ended_.push_back({open_[row].tokens, log_probability});
        continue;
      }
      parents[next.size()] = row;
      tokens[next.size()] = token;
      next.push_back({open_[row].tokens, log_probability});
      next.back().tokens.push_back(token);
    }
    open_ = std::move(next);
  }

  /// A text that the limit cut short serves only if none has ended.
  Hypothesis best() const {
    const auto score = [](const Hypothesis& h) {
      return h.log_probability / (h.tokens.size() + 1);
    };
    Hypothesis text = *std::ranges::max_element(ended_.empty() ? open_ : ended_, {}, score);
    text.is_final = is_over();
    return text;
  }

 private:
  struct Candidate {
    double log_probability;
    int32_t row, token;
  };

  /// Best first. Twice the width, because every row's boundary may be among them.
  std::vector<Candidate> likeliest(std::span<const float> predictions) const {
    const auto classes = static_cast<int32_t>(predictions.size() / width_);
    std::vector<Candidate> best;
    double least = -HUGE_VAL;
    for (int32_t row = 0; row < std::ssize(open_); ++row) {
      for (int32_t token = 0; token < classes; ++token) {
        const double total = open_[row].log_probability + predictions[row * classes + token];
        if (!(total > least)) continue;
        best.insert(
            std::ranges::upper_bound(best, total, std::greater(), &Candidate::log_probability),
            {total, row, token});
        if (best.size() > 2 * width_) best.pop_back();
        if (best.size() == 2 * width_) least = best.back().log_probability;
      }
    }
    if (best.empty()) fail("the model's predictions are not finite");
    return best;
  }

  size_t width_;
  std::vector<Hypothesis> open_ = {{}}, ended_;
};

}  // namespace

std::vector<Hypothesis> beam_search(int64_t inputs, int64_t width, int64_t limit,
                                    const Extend& extend) {
  std::vector<Beam> beams(inputs, Beam(width));
  std::vector<int32_t> parents(inputs * width), tokens(inputs * width);
  for (int64_t step = 0; step < limit && !std::ranges::all_of(beams, &Beam::is_over); ++step) {
    const std::span<const float> predictions = extend(parents, tokens);
    const size_t share = predictions.size() / inputs;
    for (int64_t input = 0; input < inputs; ++input) {
      if (beams[input].is_over()) continue;
      const std::span own = std::span(parents).subspan(input * width, width);
      std::ranges::fill(own, 0);
      beams[input].advance(predictions.subspan(input * share, share), own,
                           std::span(tokens).subspan(input * width, width));
      for (int32_t& parent : own) parent += input * width;
    }
  }
  std::vector<Hypothesis> texts;
  std::ranges::transform(beams, std::back_inserter(texts), &Beam::best);
  return texts;
}

}  // namespace fg::training
