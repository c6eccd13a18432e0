// Exported runs, inside the example programs.
#include "tests/cli/command_test.h"

namespace fg::testing {
namespace {

class Shipping : public CommandTest {
 protected:
  /// Builds a C file against the export in "exported", as the program "host".
  void build(const std::string& source) {
    const Outcome outcome =
        run_other(FUSEGRAD_C_COMPILER,
                  "-std=c11 -Wall -Wextra -Wpedantic -Wconversion -Werror -I exported '" + source +
                      "' exported/model.o -lm -o host");
    ASSERT_EQ(outcome.status, 0) << outcome.err;
  }

  Outcome run_other(std::string other, const std::string& arguments) {
    std::swap(program, other);
    Outcome outcome = run(arguments);
    program = other;
    return outcome;
  }

  const std::string examples = FUSEGRAD_SOURCE_DIR "/examples/";
};

TEST_F(Shipping, TheGeneratorGivesTheSamplesOfTheCommand) {
  folder.write("odd.txt", "a \"b\\ */\n?\?/ é a\n");
  // Barely trained, they write items that outgrow their context.
  for (const std::string& training :
       {tiny_mlp, tiny_gpt, std::string("train bigram odd.txt --val odd.txt --tokens word ")}) {
    report(training + "--steps 3 --no-eval -o run --replace");
    EXPECT_LT(report("export run -o exported").integer("object_bytes"), 200'000);
    build(examples + "generate_names.c");
    EXPECT_EQ(run_other("./host", "40 7").out, run("sample run --count 40 --seed 7").out);
  }
}

TEST_F(Shipping, PromptsAndRulesApplyAsInTheCommand) {
  folder.write("host.c", R"(#include <stdio.h>
#include "model.h"
static model_workspace w;
static model_sampler sampler = {.rule = {0.7, 4, 0.9}, .seed = 3, .length = 30};
int main(void) {
  int32_t tokens[40] = {1, 2, 3, 4, 5, 1, 2};
  model_init(&w);
  const int64_t count = model_sample(&w, &sampler, 0, tokens, 7);
  for (int i = 0; i < count; ++i) fputs(model_spelling(tokens[i]), stdout);
  tokens[6] = MODEL_TOKENS;
  return puts("") < 0 || model_sample(&w, &sampler, 0, tokens, 7) != -1;
}
)");
  for (const std::string& training : {tiny_mlp + "--context 9 ", tiny_gpt + "--context 5 "}) {
    report(training + "--format text --steps 3 --no-eval -o run --replace");
    report("export run -o exported --functions decode,forward");
    build("host.c");
    const Outcome outcome = run_other("./host", "");
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, run("sample run --prompt abcdeab --length 30 --seed 3 "
                               "--temperature 0.7 --top-k 4 --top-p 0.9")
                               .out);
  }
}

TEST_F(Shipping, AHostGoesOnLearningAndRemembers) {
  report(tiny_mlp + "--steps 200 --no-eval -o run");
  report("export run -o exported --functions train");
  build(examples + "keep_learning.c");
  folder.write("new.txt", "dcba\n");
  const auto first_loss = [&] {
    const std::string out = run_other("./host", "memory.bin <new.txt").out;
    return std::stod(out.substr(out.find("loss") + 4));
  };
  EXPECT_GT(first_loss(), 2);
  EXPECT_LT(first_loss(), 0.1);
}

TEST_F(Shipping, MistakesAreNamed) {
  report(tiny_mlp + "--steps 1 --no-eval -o run");
  report("train ngram words.txt -o counts");
  expect_refusal("export run", {"-o"});
  expect_refusal("export run -o out --functions decode,predict", {"--functions", "predict"});
  expect_refusal("export run -o out --name ../up", {"../up"});
  expect_refusal("export run -o out --triple arm64-apple-macos11 --target avx2", {"avx2"});
  expect_refusal("export run -o words.txt", {"words.txt"});
  expect_refusal("export counts -o out", {"ngram"});
  EXPECT_FALSE(exists(folder / "out"));
}

}  // namespace
}  // namespace fg::testing
