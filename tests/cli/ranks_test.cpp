// The command under mpirun. All traffic stays in shared memory or on the loopback interface.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <csignal>

#include "tests/cli/command_test.h"

namespace fg::testing {
namespace {

using ::testing::HasSubstr;

const std::string fusegrad = "'" FUSEGRAD_COMMAND "' ";

class UnderMpirun : public CommandTest {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(FUSEGRAD_MPIRUN)) GTEST_SKIP() << "mpirun is not installed";
    CommandTest::SetUp();
  }

  /// `job` is what follows mpirun's own options.
  Process launch(const std::string& job, const std::string& transport = "vader") {
    program = FUSEGRAD_MPIRUN;
    // Open MPI leaks by design, and the sanitizer cannot see into it.
    const Process process =
        start("--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self," +
                  transport + " --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo" +
                  " --mca odls_base_sigkill_timeout 0 " + job,
              "export ASAN_OPTIONS=detect_leaks=0;");
    program = FUSEGRAD_COMMAND;
    return process;
  }

  Record report_of(int ranks, const std::string& arguments,
                   const std::string& transport = "vader") {
    const Outcome outcome =
        finish(launch(fmt::format("-n {} {}{} --json", ranks, fusegrad, arguments), transport));
    EXPECT_EQ(outcome.status, 0) << arguments << "\n" << outcome.err;
    return parse_record(outcome.out, "the output of " + arguments);
  }

  /// Runs each command as one rank, and returns the one message with which they fail.
  std::string failure_of(const std::vector<std::string>& commands) {
    std::string job;
    for (const std::string& command : commands) {
      job += fmt::format("{} -n 1 {}{}", job.empty() ? "" : " :", fusegrad, command);
    }
    const Outcome outcome = finish(launch(job));
    EXPECT_EQ(outcome.status, 1) << outcome.err;
    EXPECT_EQ(outcome.out, "");
    const size_t first = outcome.err.find("error: ");
    EXPECT_EQ(first, outcome.err.rfind("error: ")) << outcome.err;
    if (first == std::string::npos) return outcome.err;
    return outcome.err.substr(first, outcome.err.find('\n', first) - first);
  }
};

TEST_F(UnderMpirun, TrainsAsOneProcessDoesOverSharedMemoryAndTcp) {
  // Two examples leave a third rank without rows. Dropout must not depend on the split either.
  for (const std::string& model : {tiny_mlp + "--direct ", tiny_gpt + "--dropout 0.2 --batch 2 "}) {
    const std::string train = model + "--steps 12 --clip 0.5 --replace --quiet -o run ";
    const Record alone = report(train);
    const bool is_mlp = model.starts_with(tiny_mlp);
    for (const auto& [parallel, transport] : {std::pair("data", is_mlp ? "vader" : "tcp"),
                                              std::pair("parameters", is_mlp ? "tcp" : "vader")}) {
      SCOPED_TRACE(model + parallel);
      const Record split = report_of(3, train + "--parallel " + parallel, transport);
      EXPECT_EQ(split.integer("ranks"), 3);
      EXPECT_GT(split.integer("exchanged_bytes"), 0);
      for (const char* loss : {"train_loss", "val_loss", "test_loss"}) {
        EXPECT_NEAR(split.real(loss), alone.real(loss), 1e-3) << loss;
      }
    }
  }
}

TEST_F(UnderMpirun, SavesAnOrdinaryRunAndSharesOutItsEvaluation) {
  const Record split =
      report_of(2, tiny_mlp + "--val words.txt --steps 20 --parallel parameters -o run");
  EXPECT_FALSE(split.list("samples").empty());
  EXPECT_NEAR(report("eval run words.txt").real("loss"), split.real("val_loss"), 1e-5);
  EXPECT_NEAR(report_of(3, "eval run words.txt").real("loss"), split.real("val_loss"), 1e-5);
}

TEST_F(UnderMpirun, ResumesToTheBitOnTheSameRanksAndCloselyOnOthers) {
  const std::string train = tiny_mlp + "--schedule constant --warmup 0 --no-eval ";
  const std::string split = train + "--parallel parameters ";
  report_of(2, split + "--steps 20 -o unbroken");
  report_of(2, split + "--steps 10 -o same");
  std::filesystem::copy(folder / "same", folder / "other");
  report_of(2, split + "--steps 20 -o same --resume");
  report_of(3, train + "--steps 20 -o other --resume");
  EXPECT_EQ(folder.read("same/model.safetensors"), folder.read("unbroken/model.safetensors"));
  EXPECT_NEAR(report("eval other words.txt").real("loss"),
              report("eval unbroken words.txt").real("loss"), 1e-4);
}

TEST_F(UnderMpirun, ResumesFromTheLastCheckpointAfterARankIsKilled) {
  const std::string train = tiny_mlp + "--no-eval --checkpoint-every 50 -o run ";
  folder.write("rank.sh", "echo $$ >pid.$OMPI_COMM_WORLD_RANK; exec " + fusegrad + train +
                              "--parallel parameters --steps 100000000");
  const Process job = launch("-n 2 sh rank.sh");
  wait_for("run/resume.safetensors");
  kill(std::stoi(folder.read("pid.1")), SIGKILL);
  EXPECT_NE(finish(job).status, 0);

  // Too few steps are refused, with the number that the checkpoint has.
  const std::string refusal = run(train + "--resume --steps 1").err;
  const int64_t saved = std::stoll(refusal.substr(refusal.rfind(' ')));
  EXPECT_GE(saved, 50);
  const Record resumed = report_of(3, fmt::format("{}--resume --steps {}", train, saved + 5));
  EXPECT_EQ(resumed.integer("steps"), saved + 5);
}

TEST_F(UnderMpirun, EndsWithOneMessageIfOneRankCannotReadItsFile) {
  const std::string options = " --steps 5 -o run";
  EXPECT_THAT(failure_of({"train mlp words.txt" + options, "train mlp absent.txt" + options}),
              HasSubstr("absent.txt"));
}

TEST_F(UnderMpirun, EndsWithOneMessageIfAllRanksFail) {
  const std::string diverging = tiny_mlp + "--optimizer sgd --lr 1e30 --parallel parameters -o run";
  EXPECT_THAT(failure_of({diverging, diverging, diverging}), HasSubstr("diverged at step"));
  EXPECT_THAT(failure_of({"sample run", "sample run"}), HasSubstr("without mpirun"));
}

TEST_F(UnderMpirun, RefusesRanksThatSeeOtherOptionsOrData) {
  const std::string train = "train bigram --steps 5 -o run ";
  EXPECT_EQ(failure_of({train + "words.txt --lr 0.5", train + "words.txt --lr 0.25"}),
            "error: --lr is 0.5 on rank 0, but 0.25 on rank 1");
  folder.write("more.txt", folder.read("words.txt") + "abba\n");
  EXPECT_EQ(failure_of({train + "words.txt", train + "more.txt", train + "more.txt"}),
            "error: ranks 0 and 1 see different data");
  EXPECT_FALSE(exists(folder / "run/run.json"));
}

}  // namespace
}  // namespace fg::testing
