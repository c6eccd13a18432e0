#include "training/text/vocabulary.h"

#include <algorithm>
#include <array>

#include "training/text/digest.h"

namespace fg::training {
namespace {

constexpr std::array<std::string_view, 2> text_format_names = {"lines", "text"};
constexpr std::array<std::string_view, 3> token_kind_names = {"char", "word", "bpe"};

template <class Index, class Names>
std::optional<Index> place_of(std::string_view name, const Names& names) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Index>(found - names.begin());
}

}  // namespace

std::string_view name_of(Format format) { return text_format_names.at(static_cast<int>(format)); }

std::string_view name_of(TokenKind kind) { return token_kind_names.at(static_cast<int>(kind)); }

std::optional<Format> format_named(std::string_view name) {
  return place_of<Format>(name, text_format_names);
}

std::optional<TokenKind> token_kind_named(std::string_view name) {
  return place_of<TokenKind>(name, token_kind_names);
}

std::optional<int32_t> Vocabulary::boundary() const {
  if (format != Format::lines) return std::nullopt;
  return kind == TokenKind::bpe ? place_of<int32_t>(end_of_text, tokens) : 0;
}

std::optional<int32_t> Vocabulary::unknown() const {
  if (kind != TokenKind::word) return std::nullopt;
  return format == Format::lines ? 1 : 0;
}

std::vector<std::string> special_tokens(Format format, TokenKind kind) {
  std::vector<std::string> tokens;
  if (format == Format::lines) tokens.emplace_back("\n");
  if (kind == TokenKind::word) tokens.emplace_back("<unk>");
  return tokens;
}

std::string fingerprint(const Vocabulary& vocabulary) {
  Digest digest;
  digest.add(name_of(vocabulary.format));
  digest.add(name_of(vocabulary.kind));
  for (const std::string& token : vocabulary.tokens) digest.add(token);
  for (const std::string& merge : vocabulary.merges) digest.add(merge);
  return digest.hex();
}

}  // namespace fg::training
