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
    return text.substr(0, 1);
  return text.substr(0, std::countl_one(lead));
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
  size_t word = 0;
  for (size_t at = 0; at < text.size();) {
    const std::string_view character = first_character(text.substr(at));
    if (kind != TokenKind::word) {
      visit(character);
    } else if (starts_with_space(character)) {
      if (word < at) visit(text.substr(word, at - word));
      word = at + character.size();
    }
    at += character.size();
  }
  if (kind == TokenKind::word && word < text.size()) visit(text.substr(word));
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
