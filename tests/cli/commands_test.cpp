// What each command prints, and what it refuses.
#include <cmath>

#include "tests/cli/command_test.h"

namespace fg::testing {
namespace {

using ::testing::AnyOf;
using ::testing::Each;
using ::testing::HasSubstr;
using ::testing::StartsWith;

class Commands : public CommandTest {
 protected:
  std::vector<std::string> samples(const std::string& arguments) {
    const Record result = report("sample " + arguments);
    std::vector<std::string> texts;
    for (const Value& text : result.list("samples")) texts.push_back(to_string(text));
    return texts;
  }

  double loss(const std::string& arguments) { return report("eval " + arguments).real("loss"); }
};

TEST_F(Commands, EveryModelLearnsTheWordsAndSamplesThem) {
  // A word's first letter is its only surprise, and there are four tokens to a word.
  const double least = std::log(5) / 4;
  for (const std::string& model : {tiny_mlp + "--steps 300", tiny_gpt + "--steps 400 --dropout 0",
                                   std::string("train ngram words.txt --context 3")}) {
    SCOPED_TRACE(model);
    const Record result = report(model + " --val words.txt -o run --replace");
    EXPECT_EQ(result.integer("vocabulary"), 6);
    EXPECT_GT(result.real("val_loss"), least - 1e-4);
    EXPECT_LT(result.real("val_loss"), least + 0.1);
    EXPECT_NEAR(loss("run words.txt"), result.real("val_loss"), 1e-6);
    EXPECT_THAT(samples("run --top-p 0.7"), Each(AnyOf("abc", "bad", "cab", "deed", "ed")));
    EXPECT_THAT(samples("run --prompt de --temperature 0"), Each("deed"));
  }
}

TEST_F(Commands, TheBigramReachesItsCountTable) {
  const std::string data = " words.txt --val words.txt ";
  EXPECT_NEAR(report("train bigram" + data + "--batch 32 --lr 0.1").real("val_loss"),
              report("train ngram" + data + "--context 1 --smoothing add-k").real("val_loss"),
              0.02);
}

TEST_F(Commands, ScaledWeightsStartNearUniformAndNormalOnesDoNot) {
  const std::string command = "train mlp words.txt --hidden 100 --steps 1 --lr 0 --quiet ";
  EXPECT_NEAR(report(command).real("train_loss"), std::log(6), 0.05);
  EXPECT_GT(report(command + "--init normal").real("train_loss"), 5);
}

TEST_F(Commands, MessyListsGiveTheResultOfCleanOnes) {
  folder.write("clean.txt", "\xC3\xA5sa\nbo\n");
  folder.write("messy.txt",
               "\xEF\xBB\xBF"
               "a\xCC\x8Asa  \r\n\r\n bo");
  const std::string flags = " --val clean.txt --steps 3 --no-eval -o ";
  report("train mlp clean.txt" + flags + "clean");
  EXPECT_EQ(run("train mlp messy.txt" + flags + "messy", "export LC_ALL=C;").status, 0);
  EXPECT_EQ(folder.read("clean/model.safetensors"), folder.read("messy/model.safetensors"));
}

TEST_F(Commands, SamplesStopAtTheLengthIfTheBoundaryNeverComes) {
  folder.write("as.txt", std::string(500, 'a') + "\n");
  report("train bigram as.txt --val as.txt --steps 100 --no-eval -o run");
  EXPECT_THAT(samples("run --temperature 0 --length 7 --prompt a"), Each("aaaaaaaa"));
}

TEST_F(Commands, TextIsScoredAsTheModelDefines) {
  folder.write("short.txt", "abc\nbad\ncab");
  report(tiny_gpt + "--format text --context 4 --steps 1 --no-eval -o gpt");
  report(tiny_mlp + "--format text --steps 1 --no-eval -o mlp");
  EXPECT_EQ(report("eval gpt short.txt").integer("tokens"), 10);
  EXPECT_EQ(report("eval mlp short.txt").integer("tokens"), 8);
  EXPECT_EQ(report("eval gpt short.txt --mix mlp").integer("tokens"), 8);
  EXPECT_NEAR(loss("gpt short.txt --mix mlp --mix-share 1"), loss("mlp short.txt"), 1e-6);
  EXPECT_NE(loss("gpt short.txt --context 8"), loss("gpt short.txt"));
  // There is no boundary to emit, and the context is long past.
  for (const std::string run : {"gpt", "mlp"}) {
    EXPECT_THAT(samples(run + " --length 30 --prompt ab --count 2"),
                Each(::testing::AllOf(StartsWith("ab"), ::testing::SizeIs(32))));
  }
}

TEST_F(Commands, ItemsAreScoredAsIfAlone) {
  report(tiny_gpt + "--steps 20 --no-eval -o run");
  folder.write("two.txt", "deed\n\ned\n");
  folder.write("one.txt", "ed\n");
  const Record result = report("eval run two.txt --per-item");
  ASSERT_EQ(result.list("items").size(), 2);
  const auto& item = result.list("items")[1].as<Record>();
  EXPECT_EQ(item.text("text"), "ed");
  EXPECT_EQ(item.integer("line"), 3);
  EXPECT_NEAR(item.real("loss"), loss("run one.txt"), 1e-5);
}

TEST_F(Commands, SamplesDependOnTheSeedAndNotOnTheirNumber) {
  report(tiny_mlp + "--steps 1 --no-eval -o run");
  const std::vector<std::string> many = samples("run --count 20");
  ASSERT_EQ(many.size(), 20);
  EXPECT_EQ(samples("run --count 2"), std::vector(many.begin(), many.begin() + 2));
  EXPECT_NE(samples("run --count 20 --seed 1"), many);
  std::string lines;
  for (const std::string& sample : many) lines += sample + "\n";
  EXPECT_EQ(run("sample run --count 20").out, lines);
}

TEST_F(Commands, MistakesGetOneMessageThatNamesTheCause) {
  folder.write("empty.txt", "");
  folder.write("short.txt", "abc");
  folder.write("long.txt", folder.read("words.txt") + std::string(1 << 20, 'a') + "\n");
  expect_refusal("", {"train", "sample"});
  expect_refusal("train perceptron words.txt", {"perceptron", "mlp"});
  expect_refusal("train mlp", {"DATA"});
  expect_refusal("train mlp missing.txt", {"missing.txt"});
  expect_refusal("train mlp empty.txt", {"empty.txt"});
  expect_refusal("train mlp short.txt --val short.txt --format text", {"short.txt", "too short"});
  expect_refusal("train mlp words.txt --heads 2", {"--heads"});
  expect_refusal("train mlp words.txt --hidden 0", {"--hidden", "0"});
  expect_refusal("train mlp words.txt --lr nan", {"--lr"});
  expect_refusal("train mlp words.txt --optimizer adam", {"--optimizer", "adamw"});
  expect_refusal("train mlp words.txt --batch 5 --accumulate 2", {"--accumulate"});
  expect_refusal("train mlp words.txt --freeze nothing", {"--freeze", "nothing"});
  expect_refusal("train gpt words.txt --dropout 1", {"--dropout"});
  expect_refusal("train gpt words.txt --embedding 10 --heads 3", {"--heads", "--embedding"});
  expect_refusal("train gpt words.txt --heads 4 --kv-heads 3", {"--kv-heads"});
  expect_refusal("train gpt words.txt --embedding 16384 --layers 200", {"memory", "GB"});
  expect_refusal("train gpt long.txt", {"long.txt:101"});
  expect_refusal("eval nowhere words.txt", {"nowhere"});
  EXPECT_FALSE(exists(folder / "runs/mlp"));

  report(tiny_mlp + "--steps 1 --no-eval -o run");
  folder.write("foreign.txt", "abc\nab\xC3\xA9\n");
  expect_refusal("eval run foreign.txt", {"foreign.txt", "2", "\xC3\xA9"});
  expect_refusal("eval run words.txt --context 5", {"--context"});
  expect_refusal("eval run words.txt --window 2", {"--window", "mlp"});
  expect_refusal("sample run --prompt aZ", {"Z"});
}

TEST_F(Commands, HelpListsModelsAndTheirOptions) {
  EXPECT_THAT(run("--help").out, HasSubstr("lr-find"));
  EXPECT_THAT(run("train --help").out, HasSubstr("gpt"));
  EXPECT_THAT(run("train gpt --help").out, HasSubstr("--kv-heads"));
}

TEST_F(Commands, TheSuggestedRateTrainsWell) {
  const std::string model = "mlp words.txt --hidden 8 --batch 8 ";
  const double rate = report("lr-find " + model + "--steps 200").real("lr");
  const Record result = report("train " + model + "--steps 200 --lr " + std::to_string(rate));
  EXPECT_LT(result.real("train_loss"), std::log(6) / 2);
}

TEST_F(Commands, ASweepRanksRunsThatEqualSingleOnes) {
  const std::string flags = "mlp words.txt --hidden 8 --batch 8 --steps 50 --threads 1 ";
  const Record result = report("sweep " + flags + "lr=0,0.05 seed=1,2 -o grid");
  ASSERT_EQ(result.list("runs").size(), 4);
  const auto& best = result.list("runs")[0].as<Record>();
  EXPECT_EQ(best.real("lr"), 0.05);
  EXPECT_EQ(result.list("runs")[2].as<Record>().real("lr"), 0);
  EXPECT_EQ(
      report("train " + flags + "--lr 0.05 --seed " + to_string(best.at("seed"))).real("val_loss"),
      best.real("val_loss"));
  expect_refusal("sweep " + flags + "speed=1,2", {"speed"});
}

TEST_F(Commands, WordsInTheSamePlacesBecomeNeighbours) {
  std::string text;
  for (int i = 0; i < 20; ++i) text += "cat runs far\ndog runs far\nsun is up\nmoon is up\n";
  folder.write("words.txt", text);
  report(tiny_mlp + "--tokens word --context 1 --weight-decay 0.5 --steps 400 --no-eval -o run");
  const Record result = report("embeddings run cat --count 1 -o vectors.txt");
  EXPECT_EQ(result.list("nearest").at(0).as<Record>().text("token"), "dog");
  EXPECT_THAT(folder.read("vectors.txt"), StartsWith("10 4\n"));
  EXPECT_EQ(report("embeddings run cat dog sun").list("nearest").size(), 7);
  expect_refusal("embeddings run fox", {"fox"});
}

TEST_F(Commands, PredictTakesTextsFilesAndFolders) {
  folder.write("rows.tsv", "a\tx\nb\ty\n");
  create_directories(folder / "more");
  folder.write("more/lines.txt", "b\r\n\r\na a");
  folder.write("more/.DS_Store", std::string(9, '\0'));
  report(
      "train encoder rows.tsv --val rows.tsv --embedding 8 --layers 1 --steps 40 --lr 0.02 "
      "--no-eval -o run");
  EXPECT_THAT(
      run("predict run 'b b' rows.tsv more").out,
      ::testing::MatchesRegex("b b\ty\t.*\na\tx\t.*\nb\ty\t.*\nb\ty\t.*\na a\tx\t[.0-9]*\n"));
  EXPECT_EQ(report("predict run more").list("predictions").size(), 2);
  expect_refusal("predict run", {"name something"});
}

TEST_F(Commands, TheNamesExampleLearnsItsWords) {
  program = FUSEGRAD_EXAMPLES "/names";
  const Outcome outcome = run("words.txt");
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, StartsWith("loss 0."));
  EXPECT_THAT(outcome.out, AnyOf(HasSubstr("\nabc\n"), HasSubstr("\nbad\n"), HasSubstr("\ncab\n")));
}

TEST_F(Commands, EachExampleOfTheGalleryLearns) {
  program = FUSEGRAD_EXAMPLES "/gallery";
  for (const std::string name :
       {"batch_norm", "wavenet", "gru", "convolution", "llama", "regression", "optimizer"}) {
    const Outcome outcome = run(name + " 16 32 train 400");
    ASSERT_EQ(outcome.status, 0) << name << "\n" << outcome.err;
    const auto loss_at = [&](size_t place) { return std::stod(outcome.out.substr(place + 4)); };
    EXPECT_LT(loss_at(outcome.out.rfind("loss")), 0.6 * loss_at(outcome.out.find("loss"))) << name;
  }
}

TEST_F(Commands, TheCustomExampleHasEverySubcommand) {
  program = FUSEGRAD_EXAMPLES "/custom_model";
  const Record result = report("train gated words.txt --width 8 --focus 2 --steps 200 -o run");
  EXPECT_LT(result.real("train_loss"), 0.7);
  EXPECT_LT(loss("run words.txt"), 0.7);
  EXPECT_THAT(samples("run --prompt ca --temperature 0"), Each("cab"));
  EXPECT_THAT(run("bench gated --width 8").out, HasSubstr("unfused"));
  EXPECT_THAT(run("inspect gated --width 8").out, HasSubstr("contract"));
}

}  // namespace
}  // namespace fg::testing
