// encoder and seq2seq, on texts that follow a rule.
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>

#include "models/models.h"
#include "tests/fails_with.h"
#include "tests/models/gradient_check.h"
#include "tests/notes.h"
#include "tests/scratch_folder.h"
#include "training/analysis.h"
#include "training/language/nearest.h"
#include "training/train.h"

namespace fg::models {
namespace {

using testing::fails_with;
using ::testing::HasSubstr;
using testing::notes_of;

class TextModel : public ::testing::Test {
 protected:
  /// 600 rows of two or four of the words a to d, and what `rule` makes of them.
  std::string rows(const std::function<std::string(std::string)>& rule) {
    std::mt19937 random;
    std::string text;
    for (int row = 0; row < 600; ++row) {
      std::string words;
      for (int i = 0; i < 2 + row % 2 * 2; ++i) words += {' ', "abcd"[random() % 4]};
      text += words + "\t" + rule(words) + "\n";
    }
    return text;
  }

  Settings tiny(const std::string& data, const Settings& changes) {
    const std::string file = folder.write("data", data).string();
    Settings given = {{"DATA", file},  {"val", file},          {"embedding", 16}, {"layers", 1},
                      {"heads", 2},    {"batch", 16},          {"lr", 0.02},      {"threads", 1},
                      {"quiet", true}, {"output", path("run")}};
    given.update(changes);
    return given;
  }

  std::string path(const std::string& name) const { return (folder / name).string(); }

  Record predict(const std::string& input, Settings given = {}) {
    given.suggest("RUN", path("run"));
    given.set("INPUT", List{input});
    return training::predict(all(), given).at(0).as<Record>();
  }

  Record score(const std::string& rows) {
    Settings given = resolve(training::scoring_options(), {{"per-item", true}});
    given.update({{"RUN", path("run")}, {"DATA", folder.write("scored", rows).string()}});
    return training::score(all(), given);
  }

  static std::string repeated(const std::string& word, int count) {
    return fmt::format("{}", fmt::join(std::vector(count, word), " "));
  }

  testing::ScratchFolder folder;
};

class Seq2Seq : public TextModel {
 protected:
  const std::string reversals = rows([](std::string words) {
    std::ranges::reverse(words);
    for (char& letter : words) letter = std::toupper(letter);
    return words;
  });
};

TEST_F(Seq2Seq, LearnsToReverse) {
  const Record report =
      training::train(seq2seq(), tiny(reversals, {{"steps", 700}, {"dropout", 0.0}}));
  EXPECT_GT(report.real("val_bleu"), 95);
  EXPECT_GT(report.real("val_accuracy"), 0.9);
  EXPECT_EQ(predict("a c d b", {{"beam", 1}}).text("output"), "B D C A");
  EXPECT_THAT([&] { predict(" "); }, fails_with("no text"));
  EXPECT_THAT([&] { predict("missing.txt"); }, fails_with("cannot read missing.txt"));
  EXPECT_THAT([&] { predict("a", {{"mask", "_"}}); }, fails_with("--mask does not apply"));
  EXPECT_THAT([&] { training::sample(all(), {{"RUN", path("run")}}, {}); }, fails_with("predict"));
}

/// A half-trained model is unsure, so its beams change places.
TEST_F(Seq2Seq, CachedSearchEqualsAFullPass) {
  training::train(seq2seq(), tiny(reversals, {{"steps", 40}, {"no-eval", true}}));
  const Record found = predict("a c d b");
  // The longer row pads the other.
  const std::string row = "a c d b\t" + found.text("output") + "\n";
  // One more row pads it, and a far longer one is scored apart.
  const List items =
      score(row + repeated("a", 40) + "\tA\na a a a a\tA A A A A A\n" + row).list("items");
  for (const int place : {0, 3}) {
    const auto& item = items.at(place).as<Record>();
    EXPECT_NEAR(item.real("loss") * item.integer("tokens"), -std::log(found.real("probability")),
                1e-4);
  }
}

TEST_F(Seq2Seq, WritesOnPastItsFirstCache) {
  const Settings changes = {{"steps", 10}, {"no-eval", true}, {"beam", 1}};
  training::train(seq2seq(), tiny("a\t" + repeated("A", 80), changes));
  EXPECT_THAT(notes_of([&] { EXPECT_EQ(predict("a").text("output"), repeated("A", 101)); }),
              HasSubstr("did not end"));
}

TEST_F(Seq2Seq, TakesAndWritesOrdinaryPunctuation) {
  const std::string rows = "sie spielen .\tThey play.\nsie spielen ?\t(They play?)\n";
  const Record report = training::train(seq2seq(), tiny(rows, {{"steps", 80}, {"beam", 1}}));
  EXPECT_EQ(report.integer("vocabulary"), 8);  // with the boundary and the unknown word
  EXPECT_EQ(report.real("val_accuracy"), 1);
  EXPECT_EQ(notes_of([&] {
              EXPECT_EQ(predict("Sie spielen.").text("output"), "They play.");
              EXPECT_EQ(predict("Sie spielen?").text("output"), "(They play?)");
            }),
            "");
  EXPECT_THAT(notes_of([&] { predict("Sie lachen."); }), HasSubstr("'lachen.'"));
}

TEST_F(Seq2Seq, ResumesToTheBitAcrossBuckets) {
  Settings given = tiny(reversals, {{"no-eval", true}, {"schedule", "constant"}, {"warmup", 2}});
  EXPECT_EQ(training::Recipe(seq2seq(), given).data.train->buckets().size(), 2);
  const auto train = [&](const std::string& name, int steps, bool resume) {
    given.update({{"output", path(name)}, {"steps", steps}, {"resume", resume}});
    training::train(seq2seq(), given);
    return folder.read(name + "/model.safetensors");
  };
  train("stopped", 5, false);
  EXPECT_TRUE(train("stopped", 12, true) == train("whole", 12, false));
}

TEST_F(Seq2Seq, HasRightGradients) {
  testing::expect_right_gradients(seq2seq(), tiny(reversals, {{"kv-heads", 1}}));
}

TEST_F(Seq2Seq, RefusesASentencePastTheLimit) {
  const Settings given = tiny("a\tb\n" + std::string(513, 'a') + "\tb", {{"tokens", "char"}});
  EXPECT_THAT([&] { training::train(seq2seq(), given); }, fails_with("line 2: this text has 513"));
}

class Encoder : public TextModel {
 protected:
  /// Each line is a letter twice, so the first is known only from the right.
  static std::string doubled_letters() {
    std::mt19937 random;
    std::string text;
    for (int line = 0; line < 1000; ++line) text += std::string(2, "abcd"[random() % 4]) + "\n";
    return text;
  }

  const std::string labelled = rows([](const std::string& words) {
    return words.find('a') == std::string::npos ? "without" : "with";
  });
};

TEST_F(Encoder, FillsFromBothSidesAndIsThenTunedToClassify) {
  const Settings filling = tiny(doubled_letters(), {{"context", 8}, {"steps", 600}});
  EXPECT_GT(training::train(encoder(), filling).real("val_accuracy"), 0.8);
  EXPECT_EQ(predict("[MASK]c").text("output"), "cc");
  EXPECT_EQ(predict("b_", {{"mask", "_"}}).text("output"), "bb");
  EXPECT_THAT([&] { predict("bb"); }, fails_with("no [MASK]"));

  // The spaces are characters that the first run never saw.
  const Settings tuning =
      tiny(labelled, {{"from", path("run")}, {"output", path("tuned")}, {"steps", 200}});
  EXPECT_GT(training::train(encoder(), tuning).real("val_accuracy"), 0.95);
  EXPECT_EQ(predict("b c a d", {{"RUN", path("tuned")}}).text("output"), "with");
}

TEST_F(Encoder, ClassifiesAndFindsTheNearestLines) {
  EXPECT_GT(training::train(encoder(), tiny(labelled, {{"steps", 100}})).real("val_accuracy"),
            0.98);
  EXPECT_EQ(predict("d c").text("output"), "without");
  const std::string late = repeated("b", 5) + " a";
  EXPECT_THAT(
      notes_of([&] { EXPECT_EQ(predict(late, {{"context", 4}}).text("output"), "without"); }),
      HasSubstr("only the first 4 tokens"));
  EXPECT_EQ(predict(late).text("output"), "with");
  EXPECT_EQ(score("a b\twith\n" + repeated("a", 40) + "\twithout\nb c\twithout").real("accuracy"),
            2.0 / 3);
  const std::string file = folder.write("lines", "c d b\n\nb a\nd d\nc c a b\n").string();
  const List nearest = training::nearest_lines(
      all(), {{"RUN", path("run")}, {"FILE", file}, {"QUERY", "b a"}, {"count", 2}});
  ASSERT_EQ(nearest.size(), 2);
  EXPECT_EQ(nearest[0].as<Record>().integer("line"), 3);
  EXPECT_NEAR(nearest[0].as<Record>().real("similarity"), 1, 1e-5);
  EXPECT_EQ(nearest[1].as<Record>().text("text"), "c c a b");
}

TEST_F(Encoder, ARowWithoutItsTabDoesNotChangeTheTask) {
  EXPECT_THAT([&] { training::train(encoder(), tiny("a title\n" + labelled, {})); },
              fails_with("line 1"));
}

TEST_F(Encoder, RefusesWhatItWouldIgnoreOrMisread) {
  const auto refusal = [&](const std::string& data, const Settings& changes) {
    return [given = tiny(data, changes)] { training::train(encoder(), given); };
  };
  EXPECT_THAT(refusal(labelled, {{"mask-share", 0.3}}), fails_with("--mask-share", "classifying"));
  EXPECT_THAT(refusal("abc", {{"label-smoothing", 0.1}}), fails_with("smoothing", "filling in"));
  EXPECT_THAT(refusal("abc", {{"DATA", folder.write("a.csv", "good,1\nbad,0").string()}}),
              fails_with("line 1", "a tab"));
}

TEST_F(Encoder, RefusesLabelsInTheFirstColumn) {
  std::string swapped;
  for (int row = 0; row < 30; ++row) swapped += fmt::format("{}\ttext {}\n", row % 2, row);
  EXPECT_THAT([&] { training::train(encoder(), tiny(swapped, {})); }, fails_with("come first"));
}

TEST_F(Encoder, HasRightGradients) {
  testing::expect_right_gradients(encoder(), tiny(labelled, {}));
  testing::expect_right_gradients(encoder(),
                                  tiny(doubled_letters(), {{"context", 8}, {"mask-share", 0.5}}));
}

}  // namespace
}  // namespace fg::models
