#include "training/text/corpus.h"

#include <algorithm>
#include <functional>
#include <random>
#include <set>

#include "training/text/digest.h"
#include "training/text/pieces.h"
#include "training/text/read.h"
#include "training/text/vocabulary_builder.h"

namespace fg::training {
namespace {

/// How the bytes of a file become ids.
struct TextCoding {
  std::string encoding;
  Format format;
  TokenKind kind;
  int32_t boundary;
  std::function<int32_t*(std::string_view, int32_t*)> encode;
};

TextCoding coding_of(const Tokenizer& tokenizer, const std::string& encoding) {
  const Vocabulary& vocabulary = tokenizer.vocabulary();
  return {encoding, vocabulary.format, vocabulary.kind, vocabulary.boundary().value_or(0),
          std::bind_front(&Tokenizer::encode, &tokenizer)};
}

int32_t* writable_tokens(const Corpus& corpus) {
  return reinterpret_cast<int32_t*>(corpus.memory.data());
}

/// The room is a bound; the pages that stay unused cost nothing.
Corpus corpus_with_room(const std::string& source, size_t tokens) {
  Corpus corpus{source, runtime::Memory(tokens * sizeof(int32_t))};
  corpus.tokens = {writable_tokens(corpus), 0};
  return corpus;
}

/// Appends the ids that `write` stores up to the end it returns.
template <class Write>
void extend_corpus(Corpus& corpus, Write write) {
  corpus.tokens = {writable_tokens(corpus), write(writable_tokens(corpus) + corpus.size())};
}

/// Divides items or tokens into parts: a tenth for each but the first, which has the rest.
std::vector<int64_t> part_sizes(int64_t total, int parts, Format format,
                                const std::string& source) {
  const bool lines = format == Format::lines;
  const int64_t least = lines ? 1 : 2;  // a stream's first token is never a target
  if (total == 0) fail("{} has no text", source);
  if (total < least * parts) {
    fail("{} is too short: {} needs {} {}, and it has {}", source,
         parts > 1 ? "splitting it, without --val," : "it", least * parts,
         lines ? "items" : "tokens", total);
  }
  std::vector<int64_t> sizes(parts, total);
  for (int part = parts - 1; part > 0; --part) {
    sizes[part] = std::max(least, sizes[0] - total * (10 - parts + part) / 10);
    sizes[0] -= sizes[part];
  }
  return sizes;
}

constexpr int8_t blank_line = -1;

/// The part that gets each line.
std::vector<int8_t> deal_lines(std::string_view text, const std::string& source, int parts) {
  std::vector<int8_t> owners(line_at(text, text.size()), blank_line);
  for_each_item(text, [&](std::string_view, int32_t line) { owners[line - 1] = 0; });
  const std::vector<int8_t> dealt = deal_items(std::ranges::count(owners, 0), parts, source);
  for (auto next = dealt.begin(); int8_t& part : owners) {
    if (part != blank_line) part = *next++;
  }
  return owners;
}

/// Frees `text` as soon as it can, which lowers the peak of memory.
std::vector<Corpus> split_list(std::string& text, const std::string& source, int parts,
                               const TextCoding& coding) {
  const std::vector<int8_t> owners = deal_lines(text, source, parts);
  const auto close_item = [&](Corpus& corpus) {
    corpus.boundaries.push_back(corpus.size());
    extend_corpus(corpus, [&](int32_t* ids) { return std::fill_n(ids, 1, coding.boundary); });
  };
  std::vector<Corpus> corpora;
  for (int part = 0; part < parts; ++part) {
    Corpus& corpus = corpora.emplace_back(corpus_with_room(source, text.size() + 2));
    corpus.boundaries.reserve(std::ranges::count(owners, part) + 1);
    close_item(corpus);
  }
  for_each_item(text, [&](std::string_view item, int32_t line) {
    Corpus& corpus = corpora[owners[line - 1]];
    extend_corpus(corpus, [&](int32_t* ids) { return coding.encode(item, ids); });
    close_item(corpus);
  });
  std::string().swap(text);
  for (Corpus& corpus : corpora) corpus.lines.reserve(corpus.boundaries.size() - 1);
  for (int32_t line = 1; line <= std::ssize(owners); ++line) {
    if (owners[line - 1] != blank_line) corpora[owners[line - 1]].lines.push_back(line);
  }
  return corpora;
}

/// Cuts in order, and leaves the first part where it is. Frees `text` too.
std::vector<Corpus> split_stream(std::string& text, const std::string& source, int parts,
                                 const TextCoding& coding) {
  Corpus whole = corpus_with_room(source, text.size());
  extend_corpus(whole, [&](int32_t* ids) { return coding.encode(text, ids); });
  std::string().swap(text);
  const std::vector<int64_t> sizes = part_sizes(whole.size(), parts, Format::text, source);
  std::vector<Corpus> corpora = {{source, whole.memory, whole.tokens.first(sizes[0])}};
  auto next = whole.tokens.begin() + sizes[0];
  for (int64_t size : std::span(sizes).subspan(1)) {
    Corpus& corpus = corpora.emplace_back(corpus_with_room(source, size));
    extend_corpus(corpus, [&](int32_t* ids) { return std::copy_n(next, size, ids); });
    next += size;
  }
  return corpora;
}

std::vector<Corpus> read_parts(const std::filesystem::path& file, int parts,
                               const TextCoding& coding) {
  const std::string source = file.string();
  std::string text = decode_text(read_bytes(file), coding.encoding, source);
  text = normalize(std::move(text), coding.kind);
  try {
    return (coding.format == Format::lines ? split_list : split_stream)(text, source, parts,
                                                                        coding);
  } catch (const UnknownCharacter& error) {
    fail("{}, line {}: {}", source, line_at(text, error.position - text.data()), error.what());
  }
}

Corpus read_whole(const std::filesystem::path& file, const TextCoding& coding) {
  return std::move(read_parts(file, 1, coding).front());
}

bool is_same_file(const std::filesystem::path& a, const std::filesystem::path& b) {
  std::error_code missing_or_pipe;
  return a == b || std::filesystem::equivalent(a, b, missing_or_pipe);
}

/// The splits in the order train, val, test. A file that is named twice is read and counted once,
/// and its splits share their memory.
std::vector<Corpus> read_splits(const TextOptions& options, const TextCoding& coding) {
  const int parts = options.val ? 1 : options.test ? 2 : 3;
  std::vector<Corpus> splits = read_parts(options.train, parts, coding);
  for (const auto& file : {options.val, options.test}) {
    if (!file) continue;
    const auto same = std::ranges::find_if(splits, [&](const Corpus& split) {
      return parts == 1 && is_same_file(split.source, *file);
    });
    splits.push_back(same != splits.end() ? Corpus(*same) : read_whole(*file, coding));
  }
  return splits;
}

TextData gather_splits(std::shared_ptr<const Tokenizer> tokenizer, std::vector<Corpus> splits) {
  TextData data{std::move(tokenizer), std::move(splits[0]), std::move(splits[1])};
  if (splits.size() > 2) data.test = std::move(splits[2]);
  return data;
}

TextData load_with_new_vocabulary(const TextOptions& options) {
  if (options.tokens == TokenKind::bpe) fail("BPE tokens need a model that has them: use --from");
  VocabularyBuilder builder(options.format, options.tokens);
  std::vector<Corpus> splits =
      read_splits(options, {options.encoding, options.format, options.tokens, /*boundary=*/0,
                            std::bind_front(&VocabularyBuilder::encode, &builder)});
  Vocabulary vocabulary = builder.finish(options.min_count);
  std::set<const int32_t*> renumbered;
  for (const Corpus& split : splits) {
    if (!renumbered.insert(split.tokens.data()).second) continue;
    builder.renumber({writable_tokens(split), split.tokens.size()});
  }
  return gather_splits(make_tokenizer(std::move(vocabulary)), std::move(splits));
}

}  // namespace

/// An item goes to a part with a chance in proportion to the part's open places. That is a shuffle
/// and a cut, without the memory to hold a permutation.
std::vector<int8_t> deal_items(int64_t count, int parts, const std::string& source) {
  std::vector<int64_t> places = part_sizes(count, parts, Format::lines, source);
  std::vector<int8_t> owners(count);
  std::mt19937_64 random;  // the standard fixes its default seed and its sequence
  for (int8_t& part : owners) {
    for (int64_t draw = random() % count--; draw >= places[part]; ++part) draw -= places[part];
    --places[part];
  }
  return owners;
}

int64_t Corpus::longest_item() const {
  int64_t longest = 0;
  for (int64_t index = 1; index < items(); ++index) {
    if (item(index).size() > item(longest).size()) longest = index;
  }
  return longest;
}

TextData load_text(const TextOptions& options, std::shared_ptr<const Tokenizer> tokenizer) {
  if (!tokenizer) return load_with_new_vocabulary(options);
  std::vector<Corpus> splits = read_splits(options, coding_of(*tokenizer, options.encoding));
  return gather_splits(std::move(tokenizer), std::move(splits));
}

Corpus load_corpus(const std::filesystem::path& file, const Tokenizer& tokenizer,
                   const std::string& encoding) {
  return read_whole(file, coding_of(tokenizer, encoding));
}

std::string fingerprint(const TextData& data) {
  Digest digest;
  digest.add(fingerprint(data.tokenizer->vocabulary()));
  digest.add(data.train.tokens);
  digest.add(data.val.tokens);
  if (data.test) digest.add(data.test->tokens);
  return digest.hex();
}

}  // namespace fg::training
