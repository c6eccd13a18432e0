#include "training/text/vocabulary_builder.h"

#include <algorithm>
#include <numeric>

#include "ir/error.h"
#include "training/text/pieces.h"

namespace fg::training {

VocabularyBuilder::VocabularyBuilder(Format format, TokenKind kind)
    : vocabulary_{format, kind, special_tokens(format, kind)}, specials_(vocabulary_.size()) {}

int32_t* VocabularyBuilder::encode(std::string_view text, int32_t* ids) {
  for_each_piece(text, vocabulary_.kind, [&](std::string_view piece) {
    const int32_t number = pieces_.find_or_add(piece);
    if (number == std::ssize(counts_)) counts_.push_back(0);
    ++counts_[number];
    *ids++ = specials_ + number;
  });
  return ids;
}

int64_t VocabularyBuilder::seen_at_least(int64_t count) const {
  return std::ranges::count_if(counts_, [count](int64_t seen) { return seen >= count; });
}

Vocabulary VocabularyBuilder::finish(int64_t min_count) {
  if (min_count > 1 && !vocabulary_.unknown()) fail("--min-count needs --tokens word");
  std::vector<int32_t> kept;
  for (int32_t number = 0; number < pieces_.size(); ++number) {
    if (counts_[number] >= min_count) kept.push_back(number);
  }
  if (kept.empty()) fail("no word is seen {} times: lower --min-count", min_count);
  // The order of UTF-8's bytes is that of its code points.
  std::ranges::sort(kept, {}, [&](int32_t number) { return pieces_[number]; });

  final_ids_.assign(specials_ + pieces_.size(), vocabulary_.unknown().value_or(0));
  std::iota(final_ids_.begin(), final_ids_.begin() + specials_, 0);
  for (int32_t number : kept) {
    final_ids_[specials_ + number] = vocabulary_.size();
    vocabulary_.tokens.emplace_back(pieces_[number]);
  }
  return std::move(vocabulary_);
}

void VocabularyBuilder::renumber(std::span<int32_t> ids) const {
  for (int32_t& id : ids) id = final_ids_[id];
}

}  // namespace fg::training
