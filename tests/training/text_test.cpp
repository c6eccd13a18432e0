#include <sys/stat.h>

#include <set>
#include <thread>

#include "tests/bpe_files.h"
#include "tests/fails_with.h"
#include "tests/scratch_folder.h"
#include "training/text/corpus.h"

namespace fg::training {
namespace {

using fg::testing::fails_with;
using ::testing::ElementsAre;
using ::testing::ElementsAreArray;
using namespace std::string_literals;

std::vector<int32_t> ids_of(const Corpus& corpus) {
  return {corpus.tokens.begin(), corpus.tokens.end()};
}

std::string numbered_lines(int count) {
  std::string text;
  for (int number = 0; number < count; ++number) text += fmt::format("{}\n", number);
  return text;
}

std::string as_utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

class Text : public ::testing::Test {
 protected:
  /// Trains and validates on all of the bytes.
  TextData load(std::string_view bytes, TextOptions options = {}) const {
    options.val = options.train = folder.write("data.txt", bytes);
    return load_text(options);
  }

  TextData split(std::string_view bytes, TextOptions options = {}) const {
    options.train = folder.write("data.txt", bytes);
    return load_text(options);
  }

  fg::testing::ScratchFolder folder;
};

TEST_F(Text, LinesAreItemsBetweenBoundaries) {
  const TextData data = load("ba\n\n a b \nba");
  EXPECT_THAT(data.tokenizer->vocabulary().tokens, ElementsAre("\n", " ", "a", "b"));
  EXPECT_THAT(ids_of(data.train), ElementsAre(0, 3, 2, 0, 2, 1, 3, 0, 3, 2, 0));
  EXPECT_THAT(data.train.boundaries, ElementsAre(0, 3, 7, 10));
  EXPECT_THAT(data.train.lines, ElementsAre(1, 3, 4));
  EXPECT_EQ(data.train.longest_item(), 1);
  EXPECT_EQ(ids_of(data.val), ids_of(data.train));
  EXPECT_FALSE(data.test);
}

TEST_F(Text, AStreamKeepsItsSpacesAndHasOneKindOfLineEnd) {
  const TextData data = load(" a\r\nb\rc\u2028\u0085\n", {.format = Format::text});
  EXPECT_THAT(data.tokenizer->vocabulary().tokens, ElementsAre("\n", " ", "a", "b", "c"));
  EXPECT_EQ(data.tokenizer->decode(data.train.tokens), " a\nb\nc\n\n\n");
  EXPECT_FALSE(data.tokenizer->vocabulary().boundary());
}

TEST_F(Text, FilesAsPeopleSaveThemEqualTheCleanOne) {
  const std::string clean = fingerprint(load("åsa\nçağ\nآب\n😀\n"));
  const std::u16string marked = u"\uFEFFåsa\r\nçağ\r\nآب\r\n😀";
  for (const std::string& bytes : {
           "\uFEFFåsa\nçağ\n\uFEFFآب\n😀\n"s,
           "åsa\r\nçağ\r\nآب\r\n😀\r\n"s,
           "åsa\rçağ\rآب\r😀"s,
           "\n  åsa\t\n\n \nçağ\u00A0\n\u3000آب \n😀"s,
           "a\u030Asa\nc\u0327ag\u0306\n\u0627\u0653ب\n😀\n"s,
           as_utf16(marked, false),
           as_utf16(marked, true),
       }) {
    EXPECT_EQ(fingerprint(load(bytes)), clean) << bytes;
  }
  EXPECT_NE(fingerprint(load("çağ\nåsa\nآب\n😀\n")), clean);
}

TEST_F(Text, ALetterIsOneTokenInCodePointOrder) {
  EXPECT_THAT(load("😀\uFB01o\u0308İız").tokenizer->vocabulary().tokens,
              ElementsAre("\n", "z", "ö", "İ", "ı", "\uFB01", "😀"));
}

TEST_F(Text, AnotherEncodingIsNamed) {
  EXPECT_EQ(fingerprint(load("\xE5sa\x80", {.encoding = "windows-1252"})),
            fingerprint(load("åsa€")));
  EXPECT_THAT([&] { load("a", {.encoding = "klingon"}); }, fails_with("--encoding klingon"));
}

TEST_F(Text, InvalidBytesGiveTheFileAndTheLine) {
  EXPECT_THAT([&] { load("a\r\nb\r\xE5sa\n"); }, fails_with("data.txt, line 3", "--encoding"));
  EXPECT_THAT([&] { load("a\nb\xC3"); }, fails_with("line 2"));
  EXPECT_THAT([&] { load("\xED\xA0\x80"); }, fails_with("line 1"));
  EXPECT_THAT([&] { load(numbered_lines(30000) + "\xFF"); }, fails_with("line 30001"));
  EXPECT_THAT([&] { load(as_utf16(u"\uFEFFa\nb\n\xD800 c", false)); },
              fails_with("line 3", "UTF-16"));
  EXPECT_THAT([&] { load(as_utf16(u"no mark", false)); }, fails_with("line 1", "--encoding"));
}

TEST_F(Text, APipeIsReadOnce) {
  const auto pipe = folder / "pipe";
  ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
  const std::string text = numbered_lines(30000);
  const std::jthread writer([&] { folder.write("pipe", text); });
  EXPECT_EQ(fingerprint(load_text({.train = pipe, .val = pipe})), fingerprint(load(text)));
}

TEST_F(Text, UnusableFilesAreRefusedByName) {
  EXPECT_THAT([&] { load_text({.train = folder / "no.txt"}); },
              fails_with("no.txt", "No such file"));
  EXPECT_THAT([&] { load_text({.train = folder.path()}); }, fails_with("Is a directory"));
  for (const char* empty : {"", "\uFEFF", " \n\n"}) {
    EXPECT_THAT([&] { load(empty); }, fails_with("data.txt has no text"));
  }
  EXPECT_THAT([&] { split("a\nb\n"); }, fails_with("data.txt is too short", "--val", "3 items"));
  EXPECT_THAT([&] { load("a", {.format = Format::text}); }, fails_with("too short"));
  std::filesystem::resize_file(folder / "data.txt", 3'000'000'000);
  EXPECT_THAT([&] { load_text({.train = folder / "data.txt"}); }, fails_with("limit of 2 GB"));
}

TEST_F(Text, RareWordsOfAllFilesBecomeUnknown) {
  const TextData data = load_text({.train = folder.write("train", "the  cat\tsat\nthe\u00A0end"),
                                   .val = folder.write("val", "a cat"),
                                   .format = Format::text,
                                   .tokens = TokenKind::word,
                                   .min_count = 2});
  EXPECT_THAT(data.tokenizer->vocabulary().tokens, ElementsAre("<unk>", "cat", "the"));
  EXPECT_THAT(ids_of(data.train), ElementsAre(2, 1, 0, 2, 0));
  EXPECT_EQ(data.tokenizer->decode(data.tokenizer->encode_prompt(" the dog ")), "the <unk>");
}

TEST_F(Text, AFileNamedTwiceCountsOnce) {
  const TextData data = load("a b\na", {.tokens = TokenKind::word, .min_count = 2});
  EXPECT_THAT(ids_of(data.val), ElementsAre(0, 2, 1, 0, 2, 0));
  EXPECT_THAT([&] { load("a b", {.tokens = TokenKind::word, .min_count = 2}); },
              fails_with("--min-count"));
  EXPECT_THAT([&] { load("aa", {.min_count = 2}); }, fails_with("--tokens word"));
}

TEST_F(Text, ItemsAreSplitWholeAndAtRandom) {
  const TextData data = split(numbered_lines(1005));
  EXPECT_THAT((std::vector{data.train.items(), data.val.items(), data.test->items()}),
              ElementsAre(804, 100, 101));
  std::set<int32_t> lines;
  for (const Corpus& part : {data.train, data.val, *data.test}) {
    EXPECT_LT(part.lines.front(), 100);
    EXPECT_GT(part.lines.back(), 900);
    for (int64_t index = 0; index < part.items(); ++index) {
      EXPECT_EQ(data.tokenizer->decode(part.item(index)), std::to_string(part.lines[index] - 1));
      lines.insert(part.lines[index]);
    }
  }
  EXPECT_EQ(lines.size(), 1005);
  EXPECT_EQ(fingerprint(split(numbered_lines(1005))), fingerprint(data));
  EXPECT_EQ(split("a\nb\nc").val.items(), 1);
}

TEST_F(Text, AStreamIsSplitInOrder) {
  const std::string train(24, 'a');
  const TextData data = split(train + "bcdefg", {.format = Format::text});
  EXPECT_EQ(data.tokenizer->decode(data.train.tokens), train);
  EXPECT_EQ(data.tokenizer->decode(data.val.tokens), "bcd");
  EXPECT_EQ(data.tokenizer->decode(data.test->tokens), "efg");

  const TextData with_test =
      split(train + "bcdefg", {.test = folder.write("test", "xy"), .format = Format::text});
  EXPECT_EQ(with_test.tokenizer->decode(with_test.val.tokens), "efg");
  EXPECT_EQ(with_test.tokenizer->decode(with_test.test->tokens), "xy");
}

TEST_F(Text, AnUnknownCharacterIsNamedWithItsPlace) {
  const auto tokenizer = make_tokenizer(load("åb").tokenizer->vocabulary());
  EXPECT_THAT(tokenizer->encode_prompt("ba\u030A"), ElementsAre(1, 2));
  EXPECT_THAT([&] { tokenizer->encode_prompt("bé"); }, fails_with("prompt", "'é' (U+00E9)"));
  EXPECT_THAT([&] { tokenizer->encode_prompt("b\nb"); }, fails_with("character U+000A"));
  EXPECT_THAT([&] { tokenizer->encode_prompt("\xE5"); }, fails_with("not UTF-8"));
  const auto file = folder.write("eval.txt", "b\n\nåx\nb");
  EXPECT_THAT([&] { load_corpus(file, *tokenizer); }, fails_with("eval.txt, line 3", "'x'"));
  EXPECT_THAT([&] { load_text({.train = file}, tokenizer); },
              fails_with("eval.txt, line 3", "'x'"));
}

TEST_F(Text, ADamagedVocabularyIsRefused) {
  EXPECT_THAT([] { make_tokenizer({}); }, fails_with("damaged"));
  EXPECT_THAT([] { make_tokenizer({.tokens = {"\n", "a", "a"}}); }, fails_with("'a' twice"));
}

class Bpe : public Text {
 protected:
  enum : int32_t { bc = 256, ab, aa, space_a, abc, two_spaces, quote_s, a_one, end };

  void SetUp() override {
    testing::write_bpe_files(folder);
    tokenizer = make_tokenizer(read_bpe_vocabulary(folder.path()));
  }

  std::shared_ptr<const Tokenizer> tokenizer;
};

TEST_F(Bpe, MergesByRankWithinWords) {
  EXPECT_THAT(tokenizer->encode_prompt("abc ab abc"), ElementsAre(abc, ' ', ab, space_a, bc));
  EXPECT_THAT(tokenizer->encode_prompt("aaa1"), ElementsAre(aa, 'a', '1'));
  EXPECT_THAT(tokenizer->encode_prompt("a's   a"), ElementsAre('a', quote_s, two_spaces, space_a));
  EXPECT_THAT(tokenizer->encode_prompt("ab<|endoftext|>ab,ab"), ElementsAre(ab, end, ab, ',', ab));
  EXPECT_THAT(tokenizer->encode_prompt(std::string(200'000, 'a')),
              ElementsAreArray(std::vector<int32_t>(100'000, aa)));
}

TEST_F(Bpe, KeepsAnyTextAsItIs) {
  const std::string text = "a\u030A å\u00AD\u2028 😀\t\n";
  EXPECT_EQ(tokenizer->decode(tokenizer->encode_prompt(text)), text);
}

TEST_F(Bpe, StreamsWholeCharacters) {
  Decoder decoder(*tokenizer);
  EXPECT_EQ(decoder.push(0xC3), "");
  EXPECT_EQ(decoder.push(0xA5), "å");
  EXPECT_EQ(decoder.push(0xE2), "");
  EXPECT_EQ(decoder.push(space_a), "\uFFFD a");
  EXPECT_EQ(decoder.push(0xF0), "");
  EXPECT_EQ(decoder.finish(), "\uFFFD");
}

TEST_F(Bpe, EndsItemsWithTheEndOfText) {
  Vocabulary lines = tokenizer->vocabulary();
  lines.format = Format::lines;
  const Corpus corpus = load_corpus(folder.write("items", "ab\n!\n"), *make_tokenizer(lines));
  EXPECT_THAT(ids_of(corpus), ElementsAre(end, ab, end, '!', end));
}

TEST_F(Bpe, DamagedFilesAreRefused) {
  const auto load_files = [&] { make_tokenizer(read_bpe_vocabulary(folder.path())); };
  folder.write("merges.txt", "c b\n");
  EXPECT_THAT(load_files, fails_with("lacks the token 'cb'"));
  for (const char* json : {"{", "[]", R"({"a": 1})", R"({"a": 0, "b": 0})", R"({"a": "0"})"}) {
    folder.write("vocab.json", json);
    EXPECT_THAT(load_files, fails_with("vocab.json is damaged"));
  }
}

}  // namespace
}  // namespace fg::training
