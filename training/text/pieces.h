// Cutting valid UTF-8 into characters, words and items.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <string_view>

#include "training/text/vocabulary.h"

namespace fg::training {

/// The bytes of the character that `text` starts with.
inline std::string_view first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) [[likely]]
    return {text.data(), 1};
  return {text.data(), static_cast<size_t>(std::countl_one(lead))};
}

char32_t first_code_point(std::string_view text);

/// Unicode's white space, and the byte-order marks that joining files leaves inside a text.
bool is_space(char32_t code_point);

inline bool starts_with_space(std::string_view text) {
  const auto byte = static_cast<uint8_t>(text[0]);
  return (byte <= ' ' || byte >= 0x80) && (byte == ' ' || is_space(first_code_point(text)));
}

std::string_view trim(std::string_view text);

/// Calls `visit` with each word, or else with each character.
template <class Visit>
void for_each_piece(std::string_view text, TokenKind kind, Visit visit) {
  const char* word = text.data();
  for (std::string_view character; !text.empty(); text.remove_prefix(character.size())) {
    character = first_character(text);
    if (kind != TokenKind::word) {
      visit(character);
    } else if (starts_with_space(character)) {
      if (word != text.data()) visit(std::string_view(word, text.data()));
      word = text.data() + character.size();
    }
  }
  if (kind == TokenKind::word && word != text.data()) visit(std::string_view(word, text.data()));
}

/// Calls `visit` with each line that is not blank, without its outer spaces, and with its number.
template <class Visit>
void for_each_item(std::string_view text, Visit visit) {
  for (int32_t line = 1; !text.empty(); ++line) {
    const size_t length = std::min(text.find('\n'), text.size());
    const std::string_view item = trim(text.substr(0, length));
    if (!item.empty()) visit(item, line);
    text.remove_prefix(std::min(length + 1, text.size()));
  }
}

/// The number of the line that holds the byte at `offset`.
inline int64_t line_at(std::string_view text, size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

}  // namespace fg::training
