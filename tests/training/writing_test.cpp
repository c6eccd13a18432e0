#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "tests/fails_with.h"
#include "tests/scratch_folder.h"
#include "training/buckets.h"
#include "training/rows.h"
#include "training/text/spelling.h"
#include "training/writing/beam.h"
#include "training/writing/bleu.h"

namespace fg::training {
namespace {

using ::testing::ElementsAre;
using ::testing::SizeIs;

class Rows : public ::testing::Test {
 protected:
  /// Each as "line:first|second".
  std::vector<std::string> read(const std::string& bytes) {
    std::vector<std::string> texts;
    for (const Row& row : rows_in(read_lines(folder.write("rows.tsv", bytes), "UTF-8"))) {
      texts.push_back(fmt::format("{}:{}|{}", row.first.line, row.first.text, row.second));
    }
    return texts;
  }

  testing::ScratchFolder folder;
};

TEST_F(Rows, AreReadHoweverTheyWereSaved) {
  EXPECT_THAT(read("\uFEFFa b\tc\r\n\t\r\n d \t\t e\u0301\t\t"), ElementsAre("1:a b|c", "3:d|é"));
}

TEST_F(Rows, LoseOnlyTheQuotesThatASpreadsheetAdds) {
  EXPECT_THAT(read(R"("say ""hi"""	"a, b")"), ElementsAre(R"(1:say "hi"|a, b)"));
  EXPECT_THAT(read(R"("hi" and "bye"	"a"")"), ElementsAre(R"(1:"hi" and "bye"|"a"")"));
}

TEST_F(Rows, MayHaveAHeader) {
  EXPECT_THAT(read("Text\tLabel\ntext\tlabel"), ElementsAre("2:text|label"));
  EXPECT_THAT(read("Label\ttext\nham\thello"), ElementsAre("2:hello|ham"));
  EXPECT_THAT(read("text\ttexte\na\tb"), SizeIs(2));
}

TEST_F(Rows, OfOtherThanTwoFieldsAreRefusedWithTheirLine) {
  EXPECT_THAT([&] { read("a\tb\n\nc d\n"); }, testing::fails_with("rows.tsv, line 3"));
  EXPECT_THAT([&] { read("a\tb\nc\t\n"); }, testing::fails_with("rows.tsv, line 2"));
  EXPECT_THAT([&] { read("a\tb\tc\n"); }, testing::fails_with("has 3"));
  EXPECT_THAT([&] { read(" \n"); }, testing::fails_with("rows.tsv has no text"));
}

TEST(Punctuation, ComesOffWordsAndGoesBackOn) {
  const std::string text = "„Don't,“ - he said (twice)... ¿sí? 3.5 ...";
  EXPECT_EQ(detach_punctuation(text, "+"),
            "„+ Don't +, +“ - he said (+ twice +) +. +. +. ¿+ sí +? 3.5 ...");
  EXPECT_EQ(attach_punctuation(detach_punctuation(text, joiner)), text);
  EXPECT_FALSE(has_attached_punctuation("a t-shirt , 3.5 ."));
}

TEST(Buckets, HoldSimilarLengthsAndKeepOutliersApart) {
  std::vector<int64_t> lengths = {400};
  for (const int length : {30, 20, 21, 5, 2})
    lengths.insert(lengths.end(), length > 2 ? 300 : 9, length);
  EXPECT_THAT(length_buckets(lengths),
              ElementsAre(SizeIs(309), SizeIs(600), SizeIs(300), ElementsAre(0)));
}

TEST(Buckets, KeepAnOutlierFromEvenAFewOthers) {
  const std::vector<int64_t> lengths = {9, 400, 3, 30, 40};
  EXPECT_THAT(length_buckets(lengths), ElementsAre(ElementsAre(2, 0, 3, 4), ElementsAre(1)));
  EXPECT_THAT(length_octaves(lengths),
              ElementsAre(ElementsAre(0, 2, 3), ElementsAre(4), ElementsAre(1)));
}

TEST(Buckets, GetStepsInProportion) {
  const std::vector<int64_t> sizes = {10, 60, 30};
  std::vector<int> steps(3);
  for (uint64_t step = 0; step < 100; ++step) ++steps[bucket_of_step(sizes, 7, step + (1LL << 40))];
  for (size_t i = 0; i < sizes.size(); ++i) EXPECT_NEAR(steps[i], sizes[i], 2);
}

double bleu_of(const std::vector<std::pair<std::string, std::string>>& pairs) {
  Bleu bleu;
  for (const auto& [text, reference] : pairs) bleu.add(text, reference);
  return bleu.score();
}

// The figures are from sacreBLEU with tokenize="none".
TEST(Bleu, EqualsSacreBleu) {
  EXPECT_NEAR(bleu_of({{"a b  c d e", "a b c d e"}}), 100, 1e-9);
  EXPECT_NEAR(bleu_of({{"the the the cat sat on it .", "the cat sat on the mat ."},
                       {"A dog runs", "a dog runs very fast today."}}),
              30.736651, 1e-4);
  EXPECT_NEAR(bleu_of({{"a b x c d", "a b c d"}}), 30.213754, 1e-4);
  EXPECT_EQ(bleu_of({{"a b c", "a b c d"}}), 0);
  EXPECT_EQ(bleu_of({{"w x y z", "a b c d"}, {"", "a"}}), 0);
}

/// Searches two copies of a model in which the likelier first token leads nowhere.
std::vector<Hypothesis> search_trap(int64_t width, int64_t limit) {
  const std::map<std::vector<int32_t>, std::vector<float>> chances = {
      {{0}, {0, 0.6, 0.4}}, {{0, 1}, {0.3, 0.36, 0.34}}, {{0, 2}, {0.02, 0.98, 0}}};
  std::vector<std::vector<int32_t>> texts(2 * width);
  std::vector<float> predictions;
  const auto extend = [&](std::span<const int32_t> parents, std::span<const int32_t> tokens) {
    const auto before = texts;
    predictions.clear();
    for (size_t row = 0; row < texts.size(); ++row) {
      texts[row] = before[parents[row]];
      texts[row].push_back(tokens[row]);
      const bool ends = !chances.contains(texts[row]);
      for (const float p : ends ? std::vector<float>{1, 0, 0} : chances.at(texts[row])) {
        predictions.push_back(std::log(p));
      }
    }
    return std::span<const float>(predictions);
  };
  return beam_search(2, width, limit, extend);
}

TEST(Beam, FindsWhatGreedyMisses) {
  for (const Hypothesis& text : search_trap(1, 9)) EXPECT_THAT(text.tokens, ElementsAre(1, 1));
  for (const int width : {2, 5}) {
    for (const Hypothesis& text : search_trap(width, 9)) {
      EXPECT_THAT(text.tokens, ElementsAre(2, 1));
      EXPECT_NEAR(std::exp(text.log_probability), 0.4 * 0.98, 1e-6);
    }
  }
}

TEST(Beam, StopsAtItsLimit) {
  EXPECT_THAT(search_trap(2, 1)[1].tokens, ElementsAre(1));
  EXPECT_FALSE(search_trap(2, 1)[1].is_final);
  EXPECT_TRUE(search_trap(2, 9)[1].is_final);
}

}  // namespace
}  // namespace fg::training
