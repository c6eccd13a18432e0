#include "training/text/tokenizer.h"

#include <unicode/uchar.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <utility>

#include "training/text/bpe.h"
#include "training/text/pieces.h"
#include "training/text/read.h"

namespace fg::training {
namespace {

/// "'é' (U+00E9)", or only the number for a character that would not show.
std::string describe_character(std::string_view character) {
  const auto code_point = static_cast<UChar32>(first_code_point(character));
  const std::string number = fmt::format("U+{:04X}", code_point);
  return u_isprint(code_point) != 0 ? fmt::format("'{}' ({})", character, number) : number;
}

std::string replace_invalid_bytes(std::string_view bytes) {
  std::string text;
  return icu::UnicodeString::fromUTF8(bytes).toUTF8String(text);
}

/// A token is a whole character or a whole word.
class PieceTokenizer : public Tokenizer {
 public:
  explicit PieceTokenizer(Vocabulary given)
      : Tokenizer(std::move(given)),
        specials_(special_tokens(vocabulary().format, vocabulary().kind).size()),
        pieces_(index_tokens(specials_)) {}

  int32_t* encode(std::string_view text, int32_t* ids) const override {
    const std::optional<int32_t> unknown = vocabulary().unknown();
    for_each_piece(text, vocabulary().kind, [&](std::string_view piece) {
      const std::optional<int32_t> number = pieces_.find(piece);
      if (!number && !unknown) throw UnknownCharacter(piece);
      *ids++ = number ? specials_ + *number : *unknown;
    });
    return ids;
  }

 private:
  int32_t specials_;
  StringIndex pieces_;
};

}  // namespace

UnknownCharacter::UnknownCharacter(std::string_view rest)
    : Error(fmt::format("the character {} is not in the model's vocabulary",
                        describe_character(first_character(rest)))),
      position(rest.data()) {}

StringIndex Tokenizer::index_tokens(int32_t first) const {
  if (vocabulary_.size() < std::max(first, 1))
    fail("the vocabulary is damaged: tokens are missing");
  StringIndex index;
  for (int32_t id = first; id < vocabulary_.size(); ++id) {
    if (first + index.find_or_add(vocabulary_.tokens[id]) != id) {
      fail("the vocabulary is damaged: it has the token '{}' twice", vocabulary_.tokens[id]);
    }
  }
  return index;
}

std::vector<int32_t> Tokenizer::encode_prompt(std::string_view prompt) const {
  if (replace_invalid_bytes(prompt) != prompt) fail("the prompt is not UTF-8 text");
  const std::string text = normalize(decode_text(prompt, "UTF-8", "the prompt"), vocabulary_.kind);
  std::vector<int32_t> ids(text.size());
  try {
    ids.resize(encode(text, ids.data()) - ids.data());
  } catch (const UnknownCharacter& error) {
    fail("in the prompt, {}", error.what());
  }
  return ids;
}

std::string Tokenizer::decode(std::span<const int32_t> ids) const {
  Decoder decoder(*this);
  std::string text;
  for (int32_t id : ids) text += decoder.push(id);
  return text + decoder.finish();
}

std::shared_ptr<const Tokenizer> make_tokenizer(Vocabulary vocabulary) {
  if (vocabulary.kind == TokenKind::bpe) return make_bpe_tokenizer(std::move(vocabulary));
  return std::make_shared<PieceTokenizer>(std::move(vocabulary));
}

Decoder::Decoder(const Tokenizer& tokenizer)
    : tokenizer_(&tokenizer), boundary_(tokenizer.vocabulary().boundary()) {}

std::string Decoder::push(int32_t id) {
  if (id == boundary_) return {};
  if (std::exchange(started_, true) && tokenizer_->vocabulary().kind == TokenKind::word) {
    pending_ += ' ';
  }
  pending_ += tokenizer_->spelling(id);
  auto whole = static_cast<int32_t>(pending_.size());
  const auto* bytes = reinterpret_cast<const uint8_t*>(pending_.data());
  U8_TRUNCATE_IF_INCOMPLETE(bytes, 0, whole);
  std::string text = replace_invalid_bytes(pending_.substr(0, whole));
  pending_.erase(0, whole);
  return text;
}

std::string Decoder::finish() { return replace_invalid_bytes(std::exchange(pending_, {})); }

}  // namespace fg::training
