#include "training/text/bpe.h"

#include <unicode/regex.h>
#include <unicode/utext.h>

#include <array>
#include <nlohmann/json.hpp>
#include <queue>
#include <unordered_map>

#include "training/text/pieces.h"
#include "training/text/read.h"
#include "training/text/string_index.h"

namespace fg::training {
namespace {

/// No token crosses the edge of a match.
constexpr const char16_t* bpe_word_pattern =
    uR"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|[\s]+(?!\S)|[\s]+)";

/// The files spell a byte as the Latin-1 character if that is visible, and else as the next one
/// from U+0100. A byte's number in the result is its value.
StringIndex bpe_alphabet() {
  StringIndex alphabet;
  for (UChar32 byte = 0, substitute = 0x100; byte < 0x100; ++byte) {
    const bool visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    std::string letter;
    alphabet.find_or_add(icu::UnicodeString(visible ? byte : substitute++).toUTF8String(letter));
  }
  return alphabet;
}

class BpeTokenizer : public Tokenizer {
 public:
  explicit BpeTokenizer(Vocabulary given) : Tokenizer(std::move(given)) {
    const StringIndex ids = index_tokens(0);
    const auto id_of = [&](std::string_view token) {
      const std::optional<int32_t> id = ids.find(token);
      if (!id) fail("the vocabulary is damaged: it lacks the token '{}'", token);
      return *id;
    };
    end_of_text_ = id_of(end_of_text);

    const StringIndex alphabet = bpe_alphabet();
    for (int byte = 0; byte < alphabet.size(); ++byte) byte_ids_[byte] = id_of(alphabet[byte]);
    for (const std::string& token : vocabulary().tokens) {
      std::string& bytes = spellings_.emplace_back();
      for_each_piece(token, TokenKind::character, [&](std::string_view letter) {
        const std::optional<int32_t> byte = alphabet.find(letter);
        if (!byte) fail("the vocabulary is damaged: '{}' is not a byte-level token", token);
        bytes += static_cast<char>(*byte);
      });
    }

    for (int32_t rank = 0; const std::string& merge : vocabulary().merges) {
      const size_t space = merge.find(' ');
      if (space == std::string::npos) fail("the vocabulary is damaged: '{}' is no pair", merge);
      const std::string left = merge.substr(0, space), right = merge.substr(space + 1);
      merges_[pair_key(id_of(left), id_of(right))] = {rank++, id_of(left + right)};
    }

    UErrorCode status = U_ZERO_ERROR;
    words_.reset(icu::RegexPattern::compile(bpe_word_pattern, 0, status));
    ensure(U_SUCCESS(status), "the word pattern compiles");
  }

  int32_t* encode(std::string_view text, int32_t* ids) const override {
    for (size_t end = 0; (end = text.find(end_of_text)) != std::string_view::npos;) {
      ids = encode_plain(text.substr(0, end), ids);
      *ids++ = end_of_text_;
      text.remove_prefix(end + end_of_text.size());
    }
    return encode_plain(text, ids);
  }

  std::string_view spelling(int32_t id) const override { return spellings_.at(id); }

 private:
  struct Merge {
    int32_t rank, id;
  };

  /// A token of a word, in a linked list. One that was merged away has the id -1.
  struct Link {
    int32_t id, previous, next;
  };

  static uint64_t pair_key(uint32_t left, uint32_t right) { return uint64_t{left} << 32 | right; }

  int32_t* encode_plain(std::string_view text, int32_t* ids) const {
    UErrorCode status = U_ZERO_ERROR;
    const icu::LocalUTextPointer input(utext_openUTF8(nullptr, text.data(), text.size(), &status));
    const std::unique_ptr<icu::RegexMatcher> matcher(words_->matcher(status));
    ensure(U_SUCCESS(status), "ICU can search the text");
    matcher->reset(input.getAlias());

    std::unordered_map<std::string_view, std::span<const int32_t>> known;
    while (matcher->find(status) != 0) {
      const size_t start = matcher->start64(status);
      const auto [entry, is_new] =
          known.try_emplace(text.substr(start, matcher->end64(status) - start));
      auto& [word, tokens] = *entry;
      if (is_new) {
        tokens = {ids, encode_word(word, ids)};
      } else {
        std::ranges::copy(tokens, ids);
      }
      ids += tokens.size();
    }
    ensure(U_SUCCESS(status), "ICU searched all of the text");
    return ids;
  }

  /// Applies the best merge, leftmost first, until none is left. A heap keeps long words cheap.
  int32_t* encode_word(std::string_view word, int32_t* ids) const {
    const auto size = static_cast<int32_t>(word.size());
    std::vector<Link> links(size);
    for (int32_t at = 0; at < size; ++at) {
      links[at] = {byte_ids_[static_cast<uint8_t>(word[at])], at - 1, at + 1};
    }
    const auto merge_at = [&](int32_t at) -> const Merge* {
      if (at < 0 || links[at].next == size) return nullptr;
      const auto found = merges_.find(pair_key(links[at].id, links[links[at].next].id));
      return found == merges_.end() ? nullptr : &found->second;
    };

    using RankAndPlace = std::pair<int32_t, int32_t>;
    std::priority_queue<RankAndPlace, std::vector<RankAndPlace>, std::greater<>> candidates;
    const auto consider = [&](int32_t at) {
      if (const Merge* merge = merge_at(at)) candidates.emplace(merge->rank, at);
    };
    for (int32_t at = 0; at < size; ++at) consider(at);
    while (!candidates.empty()) {
      const auto [rank, at] = candidates.top();
      candidates.pop();
      const Merge* merge = merge_at(at);
      if (merge == nullptr || merge->rank != rank) continue;  // a neighbour has changed since
      Link& absorbed = links[links[at].next];
      absorbed.id = -1;
      links[at].id = merge->id;
      links[at].next = absorbed.next;
      if (absorbed.next < size) links[absorbed.next].previous = at;
      consider(links[at].previous);
      consider(at);
    }
    for (int32_t at = 0; at < size; at = links[at].next) *ids++ = links[at].id;
    return ids;
  }

  std::array<int32_t, 256> byte_ids_{};
  int32_t end_of_text_ = 0;
  std::vector<std::string> spellings_;
  std::unordered_map<uint64_t, Merge> merges_;
  std::unique_ptr<icu::RegexPattern> words_;
};

std::string read_utf8(const std::filesystem::path& file) {
  return decode_text(read_bytes(file), "UTF-8", file.string());
}

std::vector<std::string> read_bpe_tokens(const std::filesystem::path& file) {
  const auto ids = nlohmann::json::parse(read_utf8(file), nullptr, /*allow_exceptions=*/false);
  if (!ids.is_object()) fail("{} is damaged: it is not a JSON object", file.string());
  std::vector<std::string> tokens(ids.size());
  for (const auto& [token, id] : ids.items()) {
    if (!id.is_number_unsigned() || id >= tokens.size() || !tokens[id].empty()) {
      fail("{} is damaged: '{}' needs its own id below {}", file.string(), token, tokens.size());
    }
    tokens[id] = token;
  }
  return tokens;
}

}  // namespace

std::shared_ptr<const Tokenizer> make_bpe_tokenizer(Vocabulary vocabulary) {
  return std::make_shared<BpeTokenizer>(std::move(vocabulary));
}

Vocabulary read_bpe_vocabulary(const std::filesystem::path& folder) {
  Vocabulary vocabulary{Format::text, TokenKind::bpe, read_bpe_tokens(folder / "vocab.json")};
  for_each_item(read_utf8(folder / "merges.txt"), [&](std::string_view merge, int32_t) {
    if (!merge.starts_with("#version")) vocabulary.merges.emplace_back(merge);
  });
  return vocabulary;
}

}  // namespace fg::training
