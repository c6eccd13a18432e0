// A run's life: saving, stopping, resuming and failing.
#include <cmath>
#include <csignal>
#include <random>

#include "tests/cli/command_test.h"
#include "training/safetensors.h"

namespace fg::testing {
namespace {

using ::testing::HasSubstr;

class Runs : public CommandTest {
 protected:
  std::vector<float> tensor(const std::string& run, const std::string& name) {
    training::SafetensorsFile file(folder / run / "model.safetensors");
    std::vector<float> values(ir::element_count(file.entry(name).shape));
    file.read_weights(name, file.entry(name).shape, values.data());
    return values;
  }

  std::vector<Record> metrics(const std::string& run) {
    std::vector<Record> records;
    std::istringstream lines(folder.read(run + "/metrics.jsonl"));
    for (std::string line; std::getline(lines, line);) records.push_back(parse_record(line, run));
    return records;
  }

  void expect_same_run(const std::string& first, const std::string& second) {
    for (const char* file : {"/model.safetensors", "/resume.safetensors", "/metrics.jsonl"}) {
      EXPECT_NE(folder.read(first + file), "");
      EXPECT_TRUE(folder.read(first + file) == folder.read(second + file)) << file;
    }
  }

  const std::string endless = tiny_mlp + "--steps 1000000000 --checkpoint-every 10 -o run ";
};

TEST_F(Runs, ResumingAtStepFiveGivesTheSameBits) {
  for (const std::string& model : {tiny_mlp, tiny_gpt + "--dropout 0.2 --accumulate 2 "}) {
    const std::string command = model + "--schedule constant --no-eval ";
    report(command + "--steps 10 -o whole --replace");
    report(command + "--steps 5 -o parts --replace");
    EXPECT_EQ(report(command + "--steps 10 -o parts --resume").integer("steps"), 10);
    expect_same_run("whole", "parts");
  }
}

TEST_F(Runs, KillsAtAnyMomentChangeNothing) {
  const std::string command = tiny_mlp + "--steps 2000 --checkpoint-every 7 --quiet ";
  const Record whole = report(command + "-o whole");
  std::mt19937 engine(0);
  for (int round = 0; round < 20; ++round) {
    const Process process = start(command + "-o killed --resume");
    if (round > 0) wait_for("killed/run.json");
    std::this_thread::sleep_for(std::chrono::microseconds(engine() % (1 + 5000 * round)));
    kill(process.id, SIGKILL);
    finish(process);
    if (exists(folder / "killed/model.safetensors")) report("eval killed words.txt");
  }
  EXPECT_EQ(report(command + "-o killed --resume").real("val_loss"), whole.real("val_loss"));
  expect_same_run("whole", "killed");
}

TEST_F(Runs, SignalsSaveAndStopEvenWithStandardErrorClosed) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    remove_all(folder / "run");
    const Process process = start(tiny_mlp + "--steps 1000000000 -o run --json 2>&-");
    wait_for("run/run.json");
    kill(process.id, signal);
    const Outcome outcome = finish(process);
    EXPECT_EQ(outcome.status, 130);
    EXPECT_TRUE(parse_record(outcome.out, "the output").flag("interrupted"));
    EXPECT_TRUE(std::isfinite(report("eval run words.txt").real("loss")));
  }
}

TEST_F(Runs, OthersMayReadButNotWriteWhileItSaves) {
  const Process process = start(endless);
  wait_for("run/model.safetensors");
  expect_refusal(endless + "--resume", {"another process"});
  for (int i = 0; i < 3; ++i) EXPECT_TRUE(std::isfinite(report("eval run words.txt").real("loss")));
  kill(process.id, SIGTERM);
  finish(process);
}

TEST_F(Runs, AFailedSaveKeepsTheLastCheckpoint) {
  const std::string command = tiny_mlp + "--schedule constant --no-eval ";
  report(command + "--steps 5 -o run");
  const Outcome full = run(command + "--steps 10 -o run --resume", "ulimit -f 4;");
  EXPECT_EQ(full.status, 1);
  EXPECT_THAT(full.err, HasSubstr("cannot write"));
  report("eval run words.txt");
  report(command + "--steps 10 -o run --resume");
  report(command + "--steps 10 -o whole");
  expect_same_run("whole", "run");
}

TEST_F(Runs, AreNeverOverwrittenByAccident) {
  const std::string command = tiny_mlp + "--steps 2 --no-eval ";
  report(command + "-o run");
  const std::string saved = folder.read("run/model.safetensors");
  expect_refusal(command + "-o run", {"run already", "--resume", "--replace"});
  expect_refusal("train mlp missing.txt -o run --replace", {"missing.txt"});
  expect_refusal(command + "-o . --replace", {"not empty"});
  EXPECT_EQ(folder.read("run/model.safetensors"), saved);
  EXPECT_EQ(report(command).text("run"), "runs/mlp");
  EXPECT_EQ(report(command).text("run"), "runs/mlp-2");
}

TEST_F(Runs, ResumingRefusesChangesByNameButTakesANewRate) {
  const std::string command = tiny_mlp + "--schedule constant --no-eval -o run ";
  report(command + "--steps 4");
  expect_refusal(command + "--resume --hidden 9", {"--hidden", "9", "8"});
  expect_refusal(command + "--resume --optimizer sgd", {"--optimizer"});
  expect_refusal(command + "--resume --steps 3", {"--steps"});
  expect_refusal("train bigram words.txt -o run --resume", {"mlp"});

  const std::vector<float> before = tensor("run", "hidden.weight");
  report(command + "--resume --steps 8 --lr 0");
  EXPECT_EQ(tensor("run", "hidden.weight"), before);

  folder.write("words.txt", folder.read("words.txt") + "bed\n");
  expect_refusal(command + "--resume", {"data has changed", "words.txt"});
}

TEST_F(Runs, KeepTheBestCheckpointAndStopEarly) {
  folder.write("other.txt", "edcba\naeiou\nddd\n");
  const Record result = report(tiny_mlp + "--val other.txt --eval-every 20 -o run");
  double best = INFINITY;
  for (const Record& line : metrics("run")) {
    if (line.has("val_loss")) best = std::min(best, line.real("val_loss"));
  }
  EXPECT_EQ(result.integer("steps"), result.integer("best_step") + 3 * 20);
  EXPECT_EQ(result.real("val_loss"), best);
  EXPECT_NEAR(report("eval run other.txt").real("loss"), best, 1e-6);
}

TEST_F(Runs, DivergenceNamesTheStepAndTheOriginAndKeepsTheCheckpoint) {
  const std::string command = tiny_mlp + "--optimizer sgd --schedule constant --no-eval -o run ";
  report(command + "--steps 3");
  const std::string saved = folder.read("run/model.safetensors");
  expect_refusal(command + "--steps 50 --resume --lr 1e30 --weight-decay 1",
                 {"at step 5", "the tensor 'embedding.weight'", "step 3 is kept"});
  EXPECT_EQ(folder.read("run/model.safetensors"), saved);
  expect_refusal(tiny_gpt + "--optimizer sgd --lr 1e25 --weight-decay 0 --warmup 0 --steps 50",
                 {"at step 2", "the op ", "Nothing was saved"});
}

TEST_F(Runs, AWarmUpLongerThanTheRunGivesFiniteRates) {
  report(tiny_mlp + "--steps 5 --warmup 50 --schedule constant --no-eval -o run");
  ASSERT_EQ(metrics("run").size(), 5);
  EXPECT_NEAR(metrics("run").back().real("lr"), 0.05 * 5 / 50, 1e-8);
}

TEST_F(Runs, FineTuningKeepsShapeVocabularyAndFrozenWeights) {
  const Record base = report(tiny_mlp + "--steps 20 --no-eval -o base");
  folder.write("new.txt", "aa\nbb\n");
  const std::string command = "train mlp new.txt --val new.txt --steps 20 --no-eval ";
  const Record tuned = report(command + "--from base --freeze embedding -o tuned");
  EXPECT_EQ(tuned.integer("parameters"), base.integer("parameters"));
  EXPECT_EQ(tensor("tuned", "embedding.weight"), tensor("base", "embedding.weight"));
  EXPECT_LT(report("eval tuned new.txt").real("loss"), report("eval base new.txt").real("loss"));
  expect_refusal(command + "--from base --hidden 9", {"--hidden"});
  expect_refusal(command + "--weights base/model.safetensors", {"another vocabulary"});

  remove_all(folder / "base");
  EXPECT_EQ(report(command + "--from base -o tuned --resume --steps 30").integer("steps"), 30);
}

TEST_F(Runs, WeightsThatDoNotFitAreRefusedByName) {
  report(tiny_mlp + "--direct --steps 1 --no-eval -o base");
  const std::string command = tiny_mlp + "--weights base/model.safetensors ";
  expect_refusal(command, {"direct.weight"});
  expect_refusal(command + "--direct --hidden 9", {"hidden.weight"});
  resize_file(folder / "base/model.safetensors", 1000);
  expect_refusal("eval base words.txt", {"model.safetensors"});
  folder.write("base/run.json", R"({"format_version": 2})");
  expect_refusal("eval base words.txt", {"run.json", "version 2"});
}

TEST_F(Runs, AccumulatingUnequalPartsEqualsOneBatch) {
  folder.write("words.txt", std::string(10, 'a') + "\n" + std::string(100, 'b') + "\n");
  const std::string command = tiny_gpt +
                              "--val words.txt --batch 2 --in-order --steps 2 "
                              "--optimizer sgd --dropout 0 --no-eval ";
  report(command + "-o one");
  report(command + "--accumulate 2 -o two");
  EXPECT_THAT(tensor("two", "wte.weight"),
              ::testing::Pointwise(::testing::FloatNear(1e-6), tensor("one", "wte.weight")));
}

}  // namespace
}  // namespace fg::testing
