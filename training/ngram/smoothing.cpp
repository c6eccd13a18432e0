#include "training/ngram/smoothing.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace fg::training::ngram {
namespace {

/// Only the longest context counts. The constant is the logarithm of k.
class AddK : public Rule {
 public:
  explicit AddK(int32_t vocabulary) : vocabulary_(vocabulary) { constants = {{0, -12, 4}}; }

  int32_t count(int32_t seen, int32_t predecessors) const override {
    return predecessors == 0 ? seen : 0;
  }
  double share(size_t, const ContextCounts& context, int32_t count) const override {
    return count / (context.total + added());
  }
  double backoff(size_t, const ContextCounts& context) const override {
    return added() / (context.total + added());
  }

 private:
  double added() const { return std::exp(constants[0].value) * vocabulary_; }

  int32_t vocabulary_;
};

/// Trusts a context's frequencies by a weight that depends on its length and on the number of
/// bits in its total.
class Interpolated : public Rule {
 public:
  explicit Interpolated(size_t levels) { constants.assign(levels * bins, {0.5, 0.01, 0.999}); }

  int32_t count(int32_t seen, int32_t) const override { return seen; }
  double share(size_t length, const ContextCounts& context, int32_t count) const override {
    return trust(length, context) * count / context.total;
  }
  double backoff(size_t length, const ContextCounts& context) const override {
    return 1 - trust(length, context);
  }

 private:
  static constexpr size_t bins = 14;

  double trust(size_t length, const ContextCounts& context) const {
    const size_t bits = std::bit_width(static_cast<uint32_t>(context.total));
    return constants[length * bins + std::min(bits, bins) - 1].value;
  }
};

/// Takes a discount off each count, and gives it to the shorter context, which ranks a token by
/// the variety of its predecessors. A length has discounts for counts of one, two and more.
class KneserNey : public Rule {
 public:
  explicit KneserNey(size_t levels) {
    for (size_t length = 0; length < levels; ++length) {
      for (double count : {1, 2, 3}) constants.push_back({0.6 * count, 0.01, count});
    }
  }

  int32_t count(int32_t seen, int32_t predecessors) const override {
    return predecessors == 0 ? seen : predecessors;
  }
  /// Chen and Goodman's formula, which published baselines use. It needs many rare n-grams;
  /// where it gives no valid discount, that one is fitted instead.
  void estimate(size_t length, std::span<const int32_t> counts) override {
    const auto with = [&](int count) -> double { return std::ranges::count(counts, count); };
    for (int count : {1, 2, 3}) {
      if (with(count) == 0 || with(count + 1) == 0) return;
      const double scale = with(1) / (with(1) + 2 * with(2));
      const double value = count - (count + 1) * scale * with(count + 1) / with(count);
      Constant& constant = constants[length * 3 + count - 1];
      if (value > constant.low) constant = {value, value, value};
    }
  }
  double share(size_t length, const ContextCounts& context, int32_t count) const override {
    return count == 0 ? 0 : (count - discount(length, count)) / context.total;
  }
  double backoff(size_t length, const ContextCounts& context) const override {
    double taken = 0;
    for (int count : {1, 2, 3}) taken += discount(length, count) * context.distinct[count - 1];
    return taken / context.total;
  }

 private:
  double discount(size_t length, int32_t count) const {
    return constants[length * 3 + std::min(count, 3) - 1].value;
  }
};

}  // namespace

std::optional<Smoothing> smoothing_named(std::string_view name) {
  if (name == "add-k") return Smoothing::add_k;
  if (name == "interpolated") return Smoothing::interpolated;
  if (name == "kneser-ney") return Smoothing::kneser_ney;
  return std::nullopt;
}

std::unique_ptr<Rule> make_rule(Smoothing smoothing, size_t levels, int32_t vocabulary) {
  if (smoothing == Smoothing::add_k) return std::make_unique<AddK>(vocabulary);
  if (smoothing == Smoothing::interpolated) return std::make_unique<Interpolated>(levels);
  return std::make_unique<KneserNey>(levels);
}

}  // namespace fg::training::ngram
