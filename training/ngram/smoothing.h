// Every smoothing is one recurrence, from the uniform distribution up through longer contexts:
//   P(token | context) = share(context, token) + backoff(context) * P(token | shorter context)
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace fg::training::ngram {

/// Add-k; deleted interpolation (Jelinek and Mercer); modified Kneser-Ney (Chen and Goodman).
enum class Smoothing : uint8_t { add_k, interpolated, kneser_ney };

/// From "add-k", "interpolated" or "kneser-ney".
std::optional<Smoothing> smoothing_named(std::string_view name);

/// The counts of the n-grams of one context.
struct ContextCounts {
  int32_t total = 0;
  /// How many different tokens have a count of one, of two, and of more.
  std::array<int32_t, 3> distinct = {};
};

/// A number to be fitted, and its bounds. Equal bounds pin it.
struct Constant {
  double value, low, high;
};

/// One smoothing's terms of the recurrence, for contexts whose total is not zero.
class Rule {
 public:
  virtual ~Rule() = default;

  /// The count to use for an n-gram, out of those that counts.h offers.
  virtual int32_t count(int32_t seen, int32_t predecessors) const = 0;
  /// Pins the constants that follow from one length's counts alone.
  virtual void estimate(size_t /*length*/, std::span<const int32_t> /*counts*/) {}
  virtual double share(size_t length, const ContextCounts& context, int32_t count) const = 0;
  virtual double backoff(size_t length, const ContextCounts& context) const = 0;

  std::vector<Constant> constants;
};

std::unique_ptr<Rule> make_rule(Smoothing smoothing, size_t levels, int32_t vocabulary);

}  // namespace fg::training::ngram
