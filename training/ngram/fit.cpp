#include "training/ngram/fit.h"

#include <cmath>
#include <numbers>
#include <utility>

namespace fg::training::ngram {
namespace {

/// More held-out tokens than this would not move the constants.
constexpr int64_t max_fitted_tokens = 100'000;
constexpr int fitting_rounds = 3;

/// One level's counts, as the rule sees them.
struct LevelCounts {
  std::vector<int32_t> ngrams;
  std::vector<ContextCounts> contexts;
};

/// What one context says about one held-out token.
struct Evidence {
  size_t length;
  ContextCounts context;
  int32_t count;
};

/// All that is said about one held-out token, shortest context first.
using Observation = std::vector<Evidence>;

std::vector<LevelCounts> count_for(const Rule& rule, const Counts& counts) {
  const auto predecessors = count_predecessors(counts.tree);
  std::vector<LevelCounts> result;
  for (size_t length = 0; length < counts.tree.levels.size(); ++length) {
    const Level& level = counts.tree.levels[length];
    LevelCounts& out = result.emplace_back();
    out.contexts.resize(level.contexts.size());
    for (size_t ngram = 0; ngram < level.ngrams.size(); ++ngram) {
      const int32_t count = rule.count(counts.seen[length][ngram], predecessors[length][ngram]);
      out.ngrams.push_back(count);
      ContextCounts& context = out.contexts[context_of(level.ngrams[ngram])];
      context.total += count;
      if (count > 0) ++context.distinct[std::min(count, 3) - 1];
    }
  }
  return result;
}

std::vector<Observation> observe(const Tree& tree, const std::vector<LevelCounts>& counts,
                                 const Corpus& corpus) {
  const int64_t targets = corpus.size() - tree.first_target();
  std::vector<Observation> observations(std::min(targets, max_fitted_tokens));
  for (int64_t index = 0; index < std::ssize(observations); ++index) {
    const int64_t target = tree.first_target() + index * targets / std::ssize(observations);
    tree.for_each_context(corpus.tokens.first(target), [&](size_t length, int64_t context) {
      const LevelCounts& level = counts[length];
      if (level.contexts[context].total == 0) return;
      const auto ngram =
          index_of(tree.levels[length].ngrams, make_key(context, corpus.tokens[target]));
      observations[index].push_back(
          {length, level.contexts[context], ngram ? level.ngrams[*ngram] : 0});
    });
  }
  return observations;
}

/// Golden-section search, for a function with one peak.
template <class Function>
double find_peak(Function function, double low, double high) {
  // `low` and `high` swap roles as the search turns round, so each step needs one new value.
  const auto golden_point = [&] { return low + (high - low) / std::numbers::phi; };
  double best = low + high - golden_point();
  double best_value = function(best);
  for (int step = 0; step < 16; ++step) {
    const double probe = golden_point();
    if (const double value = function(probe); value > best_value) {
      low = std::exchange(best, probe);
      best_value = value;
    } else {
      high = std::exchange(low, probe);
    }
  }
  return best;
}

/// Improves one of the rule's constants, looking only at the tokens that depend on it.
void fit_constant(Rule& rule, size_t index, const std::vector<Observation>& observations,
                  int32_t vocabulary) {
  const Constant before = rule.constants[index];
  const auto probability_at = [&](double value, const Observation& observation) {
    rule.constants[index].value = value;
    double probability = 1.0 / vocabulary;
    for (const auto& [length, context, count] : observation) {
      probability =
          rule.share(length, context, count) + rule.backoff(length, context) * probability;
    }
    return probability;
  };
  std::vector<const Observation*> affected;
  for (const Observation& observation : observations) {
    if (probability_at(before.low, observation) != probability_at(before.high, observation)) {
      affected.push_back(&observation);
    }
  }
  const auto likelihood = [&](double value) {
    double sum = 0;
    for (const Observation* observation : affected)
      sum += std::log(probability_at(value, *observation));
    return sum;
  };
  rule.constants[index].value =
      affected.empty() ? before.value : find_peak(likelihood, before.low, before.high);
}

Terms terms_of(const Rule& rule, size_t length, const Level& level, const LevelCounts& counts) {
  Terms terms;
  for (const ContextCounts& context : counts.contexts) {
    terms.backoffs.push_back(context.total == 0 ? 1 : rule.backoff(length, context));
  }
  for (size_t ngram = 0; ngram < level.ngrams.size(); ++ngram) {
    const ContextCounts& context = counts.contexts[context_of(level.ngrams[ngram])];
    terms.shares.push_back(context.total == 0 ? 0
                                              : rule.share(length, context, counts.ngrams[ngram]));
  }
  return terms;
}

}  // namespace

std::vector<Terms> fit_terms(const Counts& counts, Smoothing smoothing, const Corpus& held_out,
                             int32_t vocabulary) {
  const std::vector<Level>& levels = counts.tree.levels;
  const std::unique_ptr<Rule> rule = make_rule(smoothing, levels.size(), vocabulary);
  const std::vector<LevelCounts> level_counts = count_for(*rule, counts);
  for (size_t length = 0; length < levels.size(); ++length) {
    rule->estimate(length, level_counts[length].ngrams);
  }
  const std::vector<Observation> observations = observe(counts.tree, level_counts, held_out);
  for (int round = 0; round < fitting_rounds; ++round) {
    for (size_t index = 0; index < rule->constants.size(); ++index) {
      fit_constant(*rule, index, observations, vocabulary);
    }
  }
  std::vector<Terms> terms;
  terms.reserve(levels.size());
  for (size_t length = 0; length < levels.size(); ++length) {
    terms.push_back(terms_of(*rule, length, levels[length], level_counts[length]));
  }
  return terms;
}

}  // namespace fg::training::ngram
