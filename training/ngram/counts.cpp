#include "training/ngram/counts.h"

#include <unordered_map>

namespace fg::training::ngram {
namespace {

using Tally = std::unordered_map<Key, int32_t>;

std::vector<Key> sorted_keys(const Tally& tally) {
  std::vector<Key> keys;
  keys.reserve(tally.size());
  for (const auto& [key, count] : tally) keys.push_back(key);
  std::ranges::sort(keys);
  return keys;
}

/// Follows every target's context into the past, one token at a time.
class ContextGrower {
 public:
  ContextGrower(std::span<const int32_t> tokens, const Tree& tree)
      : tokens_(tokens), boundary_(tree.boundary), contexts_(tokens.size(), 0) {
    std::fill_n(contexts_.begin(), tree.first_target(), ended);
  }

  Tally tally_ngrams() const {
    Tally tally;
    for (size_t target = 0; target < tokens_.size(); ++target) {
      if (contexts_[target] != ended) ++tally[make_key(contexts_[target], tokens_[target])];
    }
    return tally;
  }

  /// Adds a token to the contexts that have not ended, and returns the distinct results.
  std::vector<Key> grow() {
    ++length_;
    Tally indices;
    for (size_t target = 0; target < tokens_.size(); ++target) {
      if (contexts_[target] == ended) continue;
      if (length_ > 1 && tokens_[target - length_ + 1] == boundary_) {
        contexts_[target] = ended;
      } else {
        indices.try_emplace(longer_context(target));
      }
    }
    std::vector<Key> keys = sorted_keys(indices);
    for (int32_t index = 0; Key key : keys) indices[key] = index++;
    for (size_t target = 0; target < tokens_.size(); ++target) {
      if (contexts_[target] != ended) contexts_[target] = indices[longer_context(target)];
    }
    return keys;
  }

 private:
  static constexpr int32_t ended = -1;

  Key longer_context(size_t target) const {
    return make_key(contexts_[target], tokens_[target - length_]);
  }

  std::span<const int32_t> tokens_;
  std::optional<int32_t> boundary_;
  std::vector<int32_t> contexts_;  // for each token, an index in the current level
  size_t length_ = 0;
};

}  // namespace

Counts count_ngrams(const Corpus& corpus, int context, std::optional<int32_t> boundary) {
  Counts counts{{context, boundary}};
  ContextGrower grower(corpus.tokens, counts.tree);
  for (int length = 0; length <= context; ++length) {
    std::vector<Key> contexts = length == 0 ? std::vector{Key{0}} : grower.grow();
    if (contexts.empty()) break;
    const Tally tally = grower.tally_ngrams();
    counts.tree.levels.push_back({std::move(contexts), sorted_keys(tally)});
    std::vector<int32_t>& seen = counts.seen.emplace_back();
    for (Key ngram : counts.tree.levels.back().ngrams) seen.push_back(tally.at(ngram));
  }
  return counts;
}

std::vector<std::vector<int32_t>> count_predecessors(const Tree& tree) {
  std::vector<std::vector<int32_t>> counts;
  counts.reserve(tree.levels.size());
  for (const Level& level : tree.levels) counts.emplace_back(level.ngrams.size());
  for (size_t length = 1; length < tree.levels.size(); ++length) {
    const Level& level = tree.levels[length];
    for (Key ngram : level.ngrams) {
      const Key shorter = make_key(context_of(level.contexts[context_of(ngram)]), token_of(ngram));
      ++counts[length - 1][*index_of(tree.levels[length - 1].ngrams, shorter)];
    }
  }
  return counts;
}

}  // namespace fg::training::ngram
