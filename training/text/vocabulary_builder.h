#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "training/text/string_index.h"
#include "training/text/vocabulary.h"

namespace fg::training {

/// Makes a character or word vocabulary in one pass over the text: tokens get provisional ids as
/// they appear, and are renumbered once all are known.
class VocabularyBuilder {
 public:
  VocabularyBuilder(Format format, TokenKind kind);

  /// Writes provisional ids and returns their end. Special tokens have their final ids already.
  int32_t* encode(std::string_view text, int32_t* ids);

  /// The different tokens that were seen this often or more.
  int64_t seen_at_least(int64_t count) const;

  /// Tokens seen fewer than `min_count` times become the unknown token. Fails if all do.
  Vocabulary finish(int64_t min_count);

  /// After `finish`.
  void renumber(std::span<int32_t> ids) const;

 private:
  Vocabulary vocabulary_;
  int32_t specials_;
  StringIndex pieces_;
  std::vector<int64_t> counts_;
  std::vector<int32_t> final_ids_;
};

}  // namespace fg::training
