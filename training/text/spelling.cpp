#include "training/text/spelling.h"

#include <unicode/locid.h>
#include <unicode/uchar.h>
#include <unicode/unistr.h>

#include "training/text/pieces.h"

namespace fg::training {
namespace {

/// A word without the punctuation at its ends, or all of it if nothing else would be left.
std::string_view core_of(std::string_view word) {
  const char *first = nullptr, *end = nullptr;
  for_each_piece(word, TokenKind::character, [&](std::string_view character) {
    if (u_ispunct(static_cast<UChar32>(first_code_point(character))) != 0) return;
    if (first == nullptr) first = character.data();
    end = character.data() + character.size();
  });
  return first == nullptr ? word : std::string_view(first, end);
}

}  // namespace

bool has_attached_punctuation(std::string_view text) {
  bool found = false;
  for_each_piece(text, TokenKind::word,
                 [&](std::string_view word) { found = found || core_of(word) != word; });
  return found;
}

std::string detach_punctuation(std::string_view text, std::string_view sign) {
  std::string words;
  for_each_piece(text, TokenKind::word, [&](std::string_view word) {
    if (!words.empty()) words += ' ';
    const std::string_view core = core_of(word);
    const size_t start = core.data() - word.data();
    for_each_piece(word.substr(0, start), TokenKind::character,
                   [&](std::string_view mark) { words.append(mark).append(sign).append(" "); });
    words += core;
    for_each_piece(word.substr(start + core.size()), TokenKind::character,
                   [&](std::string_view mark) { words.append(" ").append(sign).append(mark); });
  });
  return words;
}

std::string attach_punctuation(std::string_view text) {
  std::string words;
  bool touches = true;  // what came before
  for_each_piece(text, TokenKind::word, [&](std::string_view word) {
    if (word.starts_with(joiner)) {
      word.remove_prefix(joiner.size());
    } else if (!touches) {
      words += ' ';
    }
    touches = word.ends_with(joiner);
    words += word.substr(0, word.size() - (touches ? joiner.size() : 0));
  });
  return words;
}

std::string lower_case(std::string_view text) {
  std::string lower;
  return icu::UnicodeString::fromUTF8(text).toLower(icu::Locale::getRoot()).toUTF8String(lower);
}

}  // namespace fg::training
