#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/error.h"
#include "training/text/string_index.h"
#include "training/text/vocabulary.h"

namespace fg::training {

/// A character that has no token. The message names it; the caller adds where it was.
class UnknownCharacter : public Error {
 public:
  /// The character is the one that `rest` starts with.
  explicit UnknownCharacter(std::string_view rest);

  /// Points into the text that was being encoded.
  const char* position;
};

/// Turns UTF-8 into the ids of a fixed vocabulary, and back.
class Tokenizer {
 public:
  virtual ~Tokenizer() = default;

  const Vocabulary& vocabulary() const { return vocabulary_; }

  /// Writes the ids of clean text (see read.h), at most one a byte, and returns their end.
  virtual int32_t* encode(std::string_view text, int32_t* ids) const = 0;

  /// The bytes that a token stands for. A BPE token may end inside a character.
  virtual std::string_view spelling(int32_t id) const { return vocabulary_.tokens.at(id); }

  /// The ids of text as a user typed it, with no boundary. Fails on an unknown character.
  std::vector<int32_t> encode_prompt(std::string_view prompt) const;

  /// Valid UTF-8, as from a `Decoder`.
  std::string decode(std::span<const int32_t> ids) const;

 protected:
  explicit Tokenizer(Vocabulary vocabulary) : vocabulary_(std::move(vocabulary)) {}

  /// Numbers the tokens from the id `first` on. Fails if one is there twice.
  StringIndex index_tokens(int32_t first) const;

 private:
  Vocabulary vocabulary_;
};

/// Fails if the vocabulary is damaged.
std::shared_ptr<const Tokenizer> make_tokenizer(Vocabulary vocabulary);

/// Reads `vocab.json` and `merges.txt` from a Hugging Face GPT-2 folder. The format is `text`.
Vocabulary read_bpe_vocabulary(const std::filesystem::path& folder);

/// Turns tokens into text as they come. Words get a space between them, the boundary shows as
/// nothing, and bytes that never form a character become U+FFFD.
class Decoder {
 public:
  explicit Decoder(const Tokenizer& tokenizer);

  /// The whole characters that this token completes.
  std::string push(int32_t id);
  /// What was held back for a token that never came.
  std::string finish();

 private:
  const Tokenizer* tokenizer_;
  std::optional<int32_t> boundary_;
  std::string pending_;
  bool started_ = false;
};

}  // namespace fg::training
