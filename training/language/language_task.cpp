#include "training/language/language_task.h"

#include <algorithm>
#include <cmath>

#include "training/descent.h"
#include "training/language/draw.h"
#include "training/language/generate.h"
#include "training/rows.h"

namespace fg::training {
namespace {

constexpr int64_t synthetic_tokens = 100'000;

std::vector<std::string> strings_of(const List& list) {
  std::vector<std::string> strings;
  strings.reserve(list.size());
  for (const Value& value : list) strings.push_back(to_string(value));
  return strings;
}

Corpus random_corpus(int64_t size, int64_t classes) {
  Corpus corpus{.source = "random text", .memory = runtime::Memory(size * sizeof(int32_t))};
  const std::span tokens(reinterpret_cast<int32_t*>(corpus.memory.data()), size);
  for (int64_t i = 0; i < size; ++i) tokens[i] = classes * uniform_draw(0, 0, i);
  corpus.tokens = tokens;
  return corpus;
}

int64_t most_targets(const Corpus& corpus) {
  return corpus.items() > 0 ? corpus.item(corpus.longest_item()).size() + 1 : 0;
}

}  // namespace

Record to_record(const Vocabulary& vocabulary) {
  return {{"format", std::string(name_of(vocabulary.format))},
          {"kind", std::string(name_of(vocabulary.kind))},
          {"tokens", List(vocabulary.tokens.begin(), vocabulary.tokens.end())},
          {"merges", List(vocabulary.merges.begin(), vocabulary.merges.end())}};
}

Vocabulary vocabulary_of(const Record& record) {
  const std::optional<Format> format = format_named(record.text("format"));
  const std::optional<TokenKind> kind = token_kind_named(record.text("kind"));
  if (!format || !kind) fail("the vocabulary names an unknown format or kind of token");
  return {*format, *kind, strings_of(record.list("tokens")), strings_of(record.list("merges"))};
}

Vocabulary numbered_words(int64_t count, Format format) {
  Vocabulary vocabulary{.format = format, .kind = TokenKind::word};
  for (int64_t id = 0; id < count; ++id) vocabulary.tokens.push_back(std::to_string(id));
  return vocabulary;
}

Objective language_objective(decltype(Objective::start) start) {
  using namespace option;
  const Options data = {
      choice("format", "One item a line, or one stream", {"lines", "text"}).adjustable(),
      choice("tokens", "BPE comes only with a pretrained model", {"char", "word", "bpe"}),
      size("min-count", "Rarer words become the unknown word").or_else(1),
  };
  return {data, {encoding_option()}, descent_options(), generation_options(), std::move(start)};
}

TextTask::TextTask(const std::optional<Record>& vocabulary) {
  if (vocabulary) tokenizer_ = make_tokenizer(vocabulary_of(*vocabulary));
}

/// Only BPE has the same tokens in both formats.
void TextTask::adopt_format(const Settings& settings) {
  const Format format = *format_named(settings.text("format"));
  if (!tokenizer_ || format == tokenizer_->vocabulary().format) return;
  Vocabulary vocabulary = tokenizer_->vocabulary();
  if (vocabulary.kind != TokenKind::bpe) {
    fail("--format cannot change: the vocabulary was made for {}", name_of(vocabulary.format));
  }
  vocabulary.format = format;
  tokenizer_ = make_tokenizer(std::move(vocabulary));
}

std::unique_ptr<Dataset> TextTask::numbered_dataset(Corpus corpus) {
  return dataset({fmt::format("data.{}", datasets_++), std::move(corpus), tokenizer_});
}

Splits TextTask::splits_of(TextData data) {
  tokenizer_ = data.tokenizer;
  Splits splits{.fingerprint = fingerprint(data)};
  splits.size = {.classes = vocabulary_size(),
                 .targets = data.train.size() - 1,
                 .items = data.train.items(),
                 .longest = std::max({most_targets(data.train), most_targets(data.val),
                                      data.test ? most_targets(*data.test) : 0})};
  splits.train = numbered_dataset(std::move(data.train));
  splits.val = numbered_dataset(std::move(data.val));
  if (data.test) splits.test = numbered_dataset(std::move(*data.test));
  return splits;
}

Splits TextTask::load(const DataFiles& files, const Settings& settings) {
  adopt_format(settings);
  const TextOptions options = {.train = files.train,
                               .val = files.val,
                               .test = files.test,
                               .format = *format_named(settings.text("format")),
                               .tokens = *token_kind_named(settings.text("tokens")),
                               .min_count = settings.integer("min-count"),
                               .encoding = settings.text("encoding")};
  if (options.tokens == TokenKind::bpe && !tokenizer_) {
    fail("--tokens bpe needs the vocabulary of a pretrained model: name one with --from");
  }
  return splits_of(load_text(options, tokenizer_));
}

Splits TextTask::synthesize(int64_t classes, const Settings& settings) {
  if (!tokenizer_) tokenizer_ = make_tokenizer(numbered_words(classes, Format::text));
  const Corpus corpus = random_corpus(synthetic_tokens + context_of(settings), vocabulary_size());
  return splits_of({tokenizer_, corpus, corpus});
}

std::unique_ptr<Dataset> TextTask::read(const std::filesystem::path& file,
                                        const Settings& settings) {
  adopt_format(settings);
  return numbered_dataset(load_corpus(file, *tokenizer_, settings.text("encoding")));
}

Record TextTask::vocabulary() const { return to_record(tokenizer_->vocabulary()); }

std::string TextTask::vocabulary_fingerprint() const {
  return fingerprint(tokenizer_->vocabulary());
}

Evaluation TextTask::summarize(std::vector<float> losses) const {
  Evaluation evaluation = Task::summarize(std::move(losses));
  evaluation.measures.set("perplexity", std::exp(evaluation.measures.real("loss")));
  return evaluation;
}

List LanguageTask::sample(Network& network, const Settings& settings, const Stream& stream) const {
  return generate(*tokenizer(), settings, stream,
                  [&](const Workload& work) { return predictor(network, work); });
}

}  // namespace fg::training
