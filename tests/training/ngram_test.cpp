#include <cmath>
#include <numeric>
#include <random>

#include "tests/fails_with.h"
#include "tests/scratch_folder.h"
#include "training/ngram/model.h"

namespace fg::training::ngram {
namespace {

using fg::testing::fails_with;
using ::testing::ElementsAre;

double mean_of(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

/// Words whose letters step through an alphabet of six by one or two, at random.
std::string stepping_words(int count, int seed) {
  std::mt19937 random(seed);
  std::string text;
  for (int word = 0; word < count; ++word) {
    for (int letter = 0; letter < 6; letter += 1 + random() % 2) text += "abcdef"[letter];
    text += '\n';
  }
  return text;
}

class Ngram : public ::testing::Test {
 protected:
  TextData load(std::string_view train, std::string_view val, Format format = Format::lines) const {
    return load_text(
        {.train = folder.write("train", train), .val = folder.write("val", val), .format = format});
  }

  fg::testing::ScratchFolder folder;
};

TEST_F(Ngram, ContextsEndAtTheBoundary) {
  const Counts counts = count_ngrams(load("ab\nab\nb", "a").train, 5, 0);
  EXPECT_THAT(counts.seen[0], ElementsAre(3, 2, 3));
  EXPECT_THAT(count_predecessors(counts.tree)[0], ElementsAre(1, 1, 2));
  ASSERT_EQ(counts.tree.levels.size(), 4);  // nothing is longer than "boundary a b"
  EXPECT_THAT(counts.seen[3], ElementsAre(2));
}

TEST_F(Ngram, AddKFindsTheBestK) {
  // After "a", training has "a" 3 times in 3, and validation 4 in 5: (3 + k) / (3 + 2k) = 4/5.
  const Model model = Model::fit(load("aaaa", "aaaaab", Format::text), 1, Smoothing::add_k);
  EXPECT_NEAR(model.probability(std::vector{0}, 0), 0.8, 2e-3);
  EXPECT_EQ(model.probability(std::vector{1}, 0), 0.5);
}

TEST_F(Ngram, KneserNeyBacksOffToTheTokenWithMorePredecessors) {
  const std::string train = "sf\nsf\nsf\nsf\nsf\nsf\nag\nbg\ncg\ndg\n";
  const TextData data = load(train, "eg\nas\ncd\nba\n");
  const auto after_e = [&](Smoothing smoothing, const char* token) {
    return Model::fit(data, 1, smoothing)
        .probability(data.tokenizer->encode_prompt("e"), data.tokenizer->encode_prompt(token)[0]);
  };
  EXPECT_GT(after_e(Smoothing::kneser_ney, "g"), after_e(Smoothing::kneser_ney, "f"));
  EXPECT_LT(after_e(Smoothing::interpolated, "g"), after_e(Smoothing::interpolated, "f"));
}

TEST_F(Ngram, RefusesWhatItCannotFit) {
  const TextData data = load("abcdef", "abc", Format::text);
  EXPECT_THAT([&] { Model::fit(data, 3, Smoothing::add_k); }, fails_with("val is too short"));
  EXPECT_THAT([&] { Model::fit(data, 33, Smoothing::add_k); }, fails_with("--context"));
}

class EachSmoothing : public Ngram, public ::testing::WithParamInterface<Smoothing> {};

TEST_P(EachSmoothing, GivesDistributionsThatAgreeWithItsLosses) {
  for (Format format : {Format::lines, Format::text}) {
    const TextData data = load(stepping_words(30, 1), stepping_words(10, 2) + "faz", format);
    const Model model = Model::fit(data, 3, GetParam());
    const std::vector<float> losses = model.losses(data.val);
    const int64_t first = format == Format::lines ? 1 : 3;
    ASSERT_EQ(losses.size(), data.val.size() - first);
    for (int64_t target = 0; target < data.val.size(); ++target) {
      const std::vector<float> next = model.distribution(data.val.tokens.first(target));
      EXPECT_NEAR(mean_of(next) * next.size(), 1, 1e-5);
      if (target < first) continue;
      EXPECT_NEAR(-std::log(next[data.val.tokens[target]]), losses[target - first], 1e-4);
    }
    if (format == Format::lines) {
      EXPECT_EQ(model.distribution({}),
                model.distribution(data.val.tokens.first(data.val.boundaries[2] + 1)));
    }
  }
}

TEST_P(EachSmoothing, LearnsASourceOfCoinFlips) {
  const TextData data = load(stepping_words(2000, 1), stepping_words(200, 2));
  const Model model = Model::fit(data, 2, GetParam());
  EXPECT_NEAR(model.probability({}, 1), 1, 0.01);
  EXPECT_NEAR(model.probability(std::vector{1, 2}, 4), 0.5, 0.04);
}

TEST_P(EachSmoothing, LoadsWhatItSavedAndNothingElse) {
  const TextData data = load(stepping_words(30, 1), stepping_words(10, 2));
  const Model model = Model::fit(data, 9, GetParam());
  const std::vector<TensorView> tensors = model.tensors();
  const Model loaded = Model::load(tensors, data.tokenizer->vocabulary());
  EXPECT_EQ(loaded.losses(data.val), model.losses(data.val));
  EXPECT_EQ(loaded.context(), 9);
  EXPECT_THAT([&] { Model::load(tensors, {.tokens = {"\n", "a"}}); }, fails_with("damaged"));
}

INSTANTIATE_TEST_SUITE_P(Ngram, EachSmoothing,
                         ::testing::Values(Smoothing::add_k, Smoothing::interpolated,
                                           Smoothing::kneser_ney));

class NgramOnRealData : public ::testing::Test {
 protected:
  void SetUp() override {
    if (!exists(root)) GTEST_SKIP() << "there is no " << root;
  }

  std::filesystem::path root = FUSEGRAD_SOURCE_DIR "/../shared/data";
};

TEST_F(NgramOnRealData, AddKGivesThePublishedLossesOnNames) {
  const TextData data = load_text({root / "names/train.txt", root / "names/val.txt"});
  EXPECT_EQ(data.tokenizer->vocabulary().size(), 27);
  for (int context = 1; double loss : {2.453, 2.222, 2.102, 2.152, 2.317, 2.459}) {
    EXPECT_NEAR(mean_of(Model::fit(data, context++, Smoothing::add_k).losses(data.val)), loss,
                0.01);
  }
}

TEST_F(NgramOnRealData, KneserNeyGivesTheKnownPerplexityOnBrown) {
  const TextData data = load_text({root / "brown/train.txt", root / "brown/val.txt",
                                   root / "brown/test.txt", Format::text, TokenKind::word, 4});
  EXPECT_EQ(data.tokenizer->vocabulary().size(), 17907);
  const Model model = Model::fit(data, 2, Smoothing::kneser_ney);
  EXPECT_NEAR(std::exp(mean_of(model.losses(*data.test))), 310, 6.2);
}

}  // namespace
}  // namespace fg::training::ngram
