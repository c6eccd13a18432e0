// Lines of text as a model's inputs.
#pragma once

#include "training/source.h"
#include "training/text/tokenizer.h"

namespace fg {

/// Sentences of up to `longest_sentence` tokens. One with an unknown character is refused.
InputKind sentences();
/// Texts of any length, for a model that can do without parts of them. It gets their first
/// "context" tokens, and the last id of its vocabulary, the blank, for an unknown character.
InputKind passages();

namespace training {

inline constexpr int64_t longest_sentence = 512;
inline constexpr const char* blank_name = "[MASK]";

/// The lines of a file, or their first fields if every one has a tab.
std::vector<Entry> inputs_in(const std::filesystem::path& file, const std::string& encoding);
/// A text from the command line. Fails if it is blank or not UTF-8.
Entry typed_input(const std::string& argument);

class TextSource : public Source {
 public:
  enum class Kind : uint8_t { sentences, passages };

  TextSource(Kind kind, const std::optional<Record>& form);

  bool names_files() const override { return false; }
  void learn(std::span<const Entry> entries, const Settings& settings) override;
  std::unique_ptr<Inputs> read(const std::string& name, std::span<const Entry> entries,
                               const Settings& settings) const override;
  std::unique_ptr<Inputs> synthesize(const std::string& name, int64_t count, int64_t classes,
                                     const Settings& settings) override;
  std::vector<Entry> entries_of(const std::string& argument,
                                const Settings& settings) const override;
  /// In lower case if the vocabulary is, and with the punctuation cut off unknown words.
  std::vector<Entry> respelled(std::vector<Entry> entries) const override;
  Record form() const override;
  std::vector<std::string> symbols() const override;

  const Tokenizer& tokenizer() const { return *tokenizer_; }
  /// The ids of a part of an entry.
  std::vector<int32_t> encode(std::string_view text, const Entry& entry) const;
  std::string decode(std::span<const int32_t> ids) const;

 private:
  int64_t id_count() const;
  /// As the tokenizer takes it.
  std::string cleaned(std::string_view text, TokenKind kind) const;
  bool knows_words(std::string_view text) const;
  std::string with_known_words(const Entry& entry) const;

  Kind kind_;
  bool detaches_punctuation_ = false;
  std::shared_ptr<const Tokenizer> tokenizer_;
};

}  // namespace training
}  // namespace fg
