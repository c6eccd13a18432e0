#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/memory.h"
#include "training/text/tokenizer.h"

namespace fg::training {

/// A file, or a part of one, as fewer than 2³¹ tokens. Lines are laid out as
/// `boundary item boundary ... item boundary`, so every token but the first is a target.
struct Corpus {
  std::string source;  ///< The file's name, for messages.
  /// `tokens` lie at the start of this block, so that a program can bind them without a copy.
  runtime::Memory memory;
  std::span<const int32_t> tokens;
  /// The place of every boundary: one more than there are items. Empty for `text`.
  std::vector<int32_t> boundaries;
  /// The line of the file that each item came from, counted from one.
  std::vector<int32_t> lines;

  int64_t size() const { return std::ssize(tokens); }
  int64_t items() const { return std::ssize(lines); }
  /// Without its boundaries.
  std::span<const int32_t> item(int64_t index) const {
    return tokens.subspan(boundaries[index] + 1, boundaries[index + 1] - boundaries[index] - 1);
  }
  /// The index of the first of the longest items. There must be an item.
  int64_t longest_item() const;
};

/// The files to train on, and how to read them.
struct TextOptions {
  std::filesystem::path train;
  /// Without `val`, a tenth of `train` is set aside for it, and another for a missing `test`.
  std::optional<std::filesystem::path> val, test;
  Format format = Format::lines;
  TokenKind tokens = TokenKind::character;
  int64_t min_count = 1;
  /// Any name that ICU knows. A byte-order mark overrides it.
  std::string encoding = "UTF-8";
};

/// No split is empty. Items that were set aside are drawn at random, the same ones every time, and
/// each split keeps the order of the file.
struct TextData {
  std::shared_ptr<const Tokenizer> tokenizer;
  Corpus train, val;
  std::optional<Corpus> test;
};

/// The part that gets each of `count` items: a random tenth for each part but the first, the same
/// ones every time. Fails, with the name `source`, if a part would be empty.
std::vector<int8_t> deal_items(int64_t count, int parts, const std::string& source);

/// Reads and splits the files, and makes the vocabulary from all of them. If there is a
/// `tokenizer`, its vocabulary, format and kind of token hold instead.
TextData load_text(const TextOptions& options, std::shared_ptr<const Tokenizer> tokenizer = {});

/// Reads one whole file. An unknown character fails with the file and the line.
Corpus load_corpus(const std::filesystem::path& file, const Tokenizer& tokenizer,
                   const std::string& encoding = "UTF-8");

/// Sixteen hex digits over the vocabulary and every split's tokens. How a file was saved, and
/// under which name, does not matter.
std::string fingerprint(const TextData& data);

}  // namespace fg::training
