#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fg::training {

/// `lines` is one item a line, `text` is one stream.
enum class Format : uint8_t { lines, text };

/// A token is a code point, a run between white space, or a piece of GPT-2's byte-level BPE.
enum class TokenKind : uint8_t { character, word, bpe };

/// "lines" and "text"; "char", "word" and "bpe".
std::string_view name_of(Format format);
std::string_view name_of(TokenKind kind);
std::optional<Format> format_named(std::string_view name);
std::optional<TokenKind> token_kind_named(std::string_view name);

/// GPT-2's one special token.
inline constexpr std::string_view end_of_text = "<|endoftext|>";

/// All that is needed to turn text into tokens and back. Every string is valid UTF-8.
struct Vocabulary {
  Format format = Format::lines;
  TokenKind kind = TokenKind::character;
  /// By id. Special tokens come first and are known by place, whatever they are called: the
  /// boundary for `lines`, then the unknown word for `word`. BPE keeps the ids of its files.
  std::vector<std::string> tokens;
  /// BPE's "left right" pairs, best first.
  std::vector<std::string> merges;

  int32_t size() const { return static_cast<int32_t>(tokens.size()); }
  /// The token that pads a context and ends an item: 0, or BPE's end of text. Only `lines` has one.
  std::optional<int32_t> boundary() const;
  /// The token for rare and unseen words. Only `word` has one.
  std::optional<int32_t> unknown() const;

  bool operator==(const Vocabulary&) const = default;
};

/// What a character or word vocabulary starts with.
std::vector<std::string> special_tokens(Format format, TokenKind kind);

/// Sixteen hex digits that tell one vocabulary from another.
std::string fingerprint(const Vocabulary& vocabulary);

}  // namespace fg::training
