// The n-grams of a corpus, as a tree of contexts that grow into the past.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "training/text/corpus.h"

namespace fg::training::ngram {

/// The index of a context in the high half, and a token in the low half.
using Key = int64_t;

inline Key make_key(int64_t context, int32_t token) { return context << 32 | token; }
inline int64_t context_of(Key key) { return key >> 32; }
inline int32_t token_of(Key key) { return static_cast<int32_t>(key); }

inline std::optional<int64_t> index_of(std::span<const Key> sorted, Key key) {
  const auto found = std::ranges::lower_bound(sorted, key);
  if (found == sorted.end() || *found != key) return std::nullopt;
  return found - sorted.begin();
}

/// What was seen with contexts of one length. Both lists are sorted.
struct Level {
  std::vector<Key> contexts;  ///< A context of the level below, and the token before it.
  std::vector<Key> ngrams;    ///< A context of this level, and the token after it.
};

/// A context ends at its full length, or with a boundary: more padding would say nothing more.
struct Tree {
  int context = 0;
  std::optional<int32_t> boundary;
  std::vector<Level> levels;  ///< By length, from the one empty context.

  /// In a stream, the first token with a full context. In a list, the first of the first item.
  int64_t first_target() const { return boundary ? 1 : context; }

  /// Calls `visit(length, index)` for each known context that ends `history`, shortest first.
  template <class Visit>
  void for_each_context(std::span<const int32_t> history, Visit visit) const {
    std::optional<int64_t> index = 0;
    for (size_t length = 0; index;) {
      visit(length, *index);
      ++length;
      if (length == levels.size() || (length > history.size() && !boundary)) return;
      const int32_t token = length > history.size() ? *boundary : history[history.size() - length];
      index = index_of(levels[length].contexts, make_key(*index, token));
    }
  }
};

struct Counts {
  Tree tree;
  std::vector<std::vector<int32_t>> seen;  ///< By level, how often each n-gram was.
};

Counts count_ngrams(const Corpus& corpus, int context, std::optional<int32_t> boundary);

/// By level, for each n-gram, how many different tokens came before it. It is zero where the
/// context has ended.
std::vector<std::vector<int32_t>> count_predecessors(const Tree& tree);

}  // namespace fg::training::ngram
