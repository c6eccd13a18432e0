#include "training/language/sentences.h"

#include <algorithm>
#include <array>

#include "training/language/draw.h"
#include "training/language/language_task.h"
#include "training/language/token_rows.h"
#include "training/progress.h"
#include "training/text/pieces.h"
#include "training/text/read.h"
#include "training/text/spelling.h"
#include "training/text/vocabulary_builder.h"

namespace fg::training {
namespace {

/// With this many words that recur, those seen once are better spent on teaching the unknown word.
constexpr int64_t many_words = 1000;
constexpr size_t random_length = 15;

bool looks_like_file(const std::string& argument) {
  return argument.find(' ') == std::string::npos && has_ending(argument, {".txt", ".tsv", ".csv"});
}

/// Text that was tokenized beforehand has only a few such words, as in "mr." or "&quot;".
bool is_untokenized(std::span<const Entry> entries) {
  return 10 * std::ranges::count_if(entries, has_attached_punctuation, &Entry::text) >
         std::ssize(entries);
}

}  // namespace

std::vector<Entry> inputs_in(const std::filesystem::path& file, const std::string& encoding) {
  std::vector<Entry> lines = read_lines(file, encoding);
  return std::ranges::all_of(lines, has_fields) ? first_column(rows_in(lines)) : lines;
}

Entry typed_input(const std::string& argument) {
  std::string text(trim(decode_text(argument, "UTF-8", "an input")));
  if (text.empty()) fail("an input has no text");
  return {std::move(text)};
}

TextSource::TextSource(Kind kind, const std::optional<Record>& form) : kind_(kind) {
  if (!form) return;
  tokenizer_ = make_tokenizer(vocabulary_of(*form));
  detaches_punctuation_ = form->has("punctuation") && form->text("punctuation") == "apart";
}

std::string TextSource::cleaned(std::string_view text, TokenKind kind) const {
  return normalize(detaches_punctuation_ ? detach_punctuation(text, joiner) : std::string(text),
                   kind);
}

void TextSource::learn(std::span<const Entry> entries, const Settings& settings) {
  if (tokenizer_) return;
  const TokenKind kind = *token_kind_named(settings.text("tokens"));
  const std::string& punctuation = settings.text("punctuation");
  detaches_punctuation_ =
      kind == TokenKind::word &&
      (punctuation == "auto" ? is_untokenized(entries) : punctuation == "apart");
  VocabularyBuilder builder(Format::lines, kind);
  std::vector<int32_t> ids;
  for (const Entry& entry : entries) {
    const std::string text = cleaned(entry.text, kind);
    ids.resize(text.size());
    builder.encode(text, ids.data());
  }
  const int64_t suitable =
      kind == TokenKind::word && builder.seen_at_least(2) >= many_words ? 2 : 1;
  tokenizer_ = make_tokenizer(
      builder.finish(settings.has("min-count") ? settings.integer("min-count") : suitable));
}

std::vector<int32_t> TextSource::encode(std::string_view text, const Entry& entry) const {
  const Vocabulary& vocabulary = tokenizer_->vocabulary();
  const std::string clean = cleaned(text, vocabulary.kind);
  std::vector<int32_t> ids;
  for_each_piece(clean, vocabulary.kind, [&](std::string_view piece) {
    try {
      tokenizer_->encode(piece, &ids.emplace_back());
    } catch (const UnknownCharacter& error) {
      if (kind_ == Kind::sentences) fail("{}{}", entry.place(), error.what());
      ids.back() = vocabulary.size();
    }
  });
  return ids;
}

std::string TextSource::decode(std::span<const int32_t> ids) const {
  const std::string text = tokenizer_->decode(ids);
  return detaches_punctuation_ ? attach_punctuation(text) : text;
}

int64_t TextSource::id_count() const {
  return tokenizer_->vocabulary().size() + (kind_ == Kind::passages ? 1 : 0);
}

std::vector<std::string> TextSource::symbols() const {
  std::vector<std::string> names = tokenizer_->vocabulary().tokens;
  names.resize(id_count(), blank_name);
  return names;
}

std::unique_ptr<Inputs> TextSource::read(const std::string& name, std::span<const Entry> entries,
                                         const Settings& settings) const {
  const bool cuts = kind_ == Kind::passages;
  const int64_t limit =
      cuts && settings.has("context") ? settings.integer("context") : longest_sentence;
  auto rows = std::make_unique<TokenRows>(name, id_count());
  std::vector<const Entry*> cut;
  for (const Entry& entry : entries) {
    std::vector<int32_t> ids = encode(entry.text, entry);
    if (std::ssize(ids) > limit) {
      if (!cuts)
        fail("{}this text has {} tokens, and the limit is {}", entry.place(), ids.size(), limit);
      cut.push_back(&entry);
      ids.resize(limit);
    }
    rows->add(ids);
  }
  if (!cut.empty()) {
    note(fmt::format("{}only the first {} tokens are read, in {} of {} texts; --context reads more",
                     cut.front()->place(), limit, cut.size(), entries.size()));
  }
  return rows;
}

std::unique_ptr<Inputs> TextSource::synthesize(const std::string& name, int64_t count,
                                               int64_t classes, const Settings& /*settings*/) {
  if (!tokenizer_) {
    tokenizer_ = make_tokenizer(numbered_words(std::max<int64_t>(classes, 2), Format::lines));
  }
  auto rows = std::make_unique<TokenRows>(name, id_count());
  std::array<int32_t, random_length> ids;
  for (int64_t row = 0; row < count; ++row) {
    for (size_t i = 0; i < ids.size(); ++i) ids[i] = id_count() * uniform_draw(0, row, i);
    rows->add(ids);
  }
  return rows;
}

std::vector<Entry> TextSource::entries_of(const std::string& argument,
                                          const Settings& settings) const {
  const std::string& encoding = settings.text("encoding");
  std::error_code no_such_name;
  if (std::filesystem::is_directory(argument, no_such_name)) {
    std::vector<Entry> entries;
    for (const Entry& file : files_below(argument, {".txt", ".tsv"})) {
      std::ranges::move(inputs_in(file.text, encoding), std::back_inserter(entries));
    }
    return entries;
  }
  if (std::filesystem::exists(argument, no_such_name) || looks_like_file(argument)) {
    return inputs_in(argument, encoding);
  }
  return {typed_input(argument)};
}

std::vector<Entry> TextSource::respelled(std::vector<Entry> entries) const {
  const Vocabulary& vocabulary = tokenizer_->vocabulary();
  const bool is_lower = std::ranges::equal(vocabulary.tokens, vocabulary.tokens, {}, lower_case);
  for (Entry& entry : entries) {
    if (is_lower) entry.text = lower_case(entry.text);
    if (vocabulary.kind == TokenKind::word) entry.text = with_known_words(entry);
  }
  return entries;
}

bool TextSource::knows_words(std::string_view text) const {
  return std::ranges::count(encode(text, {}), tokenizer_->vocabulary().unknown()) == 0;
}

/// Names the words that stay unknown in a sentence from the command line.
std::string TextSource::with_known_words(const Entry& entry) const {
  std::string text, unknown;
  for_each_piece(entry.text, TokenKind::word, [&](std::string_view word) {
    const std::string apart = detach_punctuation(word, "");
    const bool is_known = knows_words(word), is_known_apart = !is_known && knows_words(apart);
    text.append(is_known_apart ? apart : word).append(" ");
    if (!is_known && !is_known_apart) unknown += fmt::format(" '{}'", word);
  });
  if (!unknown.empty() && entry.file.empty() && kind_ == Kind::sentences) {
    note("not in the vocabulary:" + unknown);
  }
  return text;
}

Record TextSource::form() const {
  Record record = to_record(tokenizer_->vocabulary());
  if (detaches_punctuation_) record.set("punctuation", "apart");
  return record;
}

}  // namespace fg::training

namespace fg {
namespace {

InputKind text_of_kind(training::TextSource::Kind kind) {
  return {{option::choice("tokens", "What a text is cut into", {"word", "char"}),
           option::choice(
               "punctuation",
               "Whether a mark at either end of a word is a token; by default if many are there",
               {"auto", "apart", "attached"}),
           option::size("min-count", "Rarer words become the unknown word")},
          [kind](const std::optional<Record>& form) {
            return std::make_unique<training::TextSource>(kind, form);
          }};
}

}  // namespace

InputKind sentences() { return text_of_kind(training::TextSource::Kind::sentences); }
InputKind passages() { return text_of_kind(training::TextSource::Kind::passages); }

}  // namespace fg
