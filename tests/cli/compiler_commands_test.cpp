// bench, inspect and opt. What opt prints is checked in tests/golden.
#include <fusegrad/fusegrad.h>

#include <map>

#include "frontend/inspect.h"
#include "passes/pipeline.h"
#include "tests/cli/command_test.h"

namespace fg::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

using CompilerCommands = CommandTest;

const std::string small_mlp = " mlp --context 3 --embedding 10 --hidden 200 --batch 32 ";

TEST_F(CompilerCommands, BenchReportsBothStepsAndEachKernel) {
  const Record fused = report("bench" + small_mlp + "--seconds 0");
  EXPECT_DOUBLE_EQ(fused.real("ratio"),
                   fused.real("unfused_seconds") / fused.real("fused_seconds"));
  std::string ops;
  for (const Value& kernel : fused.list("kernels")) {
    ops += kernel.as<Record>().text("ops");
    for (const char* field : {"seconds", "gflops", "scratch_bytes"}) {
      EXPECT_GE(kernel.as<Record>().real(field), 0) << field;
    }
  }
  EXPECT_THAT(ops, HasSubstr("contract"));
  const Record unfused = report("bench" + small_mlp + "--seconds 0 --fusion off");
  EXPECT_GT(unfused.list("kernels").size(), 3 * fused.list("kernels").size());
  EXPECT_THAT(run("bench bigram words.txt --seconds 0").out, HasSubstr("µs a step"));
}

TEST_F(CompilerCommands, InspectShowsEveryStage) {
  const std::map<std::string, std::string> marks{
      {"groups", "ended because"}, {"summary", "11897"},    {"graph", "= grad "},
      {"gradients", "= contract"}, {"kernels", " lanes"},   {"llvm", "define void @fg_"},
      {"assembly", "\nfg_"},       {"dot", "digraph step"}, {"passes", "plan-memory"}};
  const std::string command = "inspect" + small_mlp + "--stage ";
  for (const std::string& stage : inspection_stages()) {
    if (marks.contains(stage)) {
      EXPECT_THAT(run(command + stage).out, HasSubstr(marks.at(stage)));
      continue;
    }
    // The others are the IR after a pass, which opt reads back.
    const bool on_gpu = passes::pass_named(stage).targets == passes::Pass::Targets::gpu;
    const std::string text =
        report(command + stage + (on_gpu ? " --device cuda --target sm_90" : "")).text("text");
    folder.write("stage.ir", text);
    EXPECT_EQ(run("opt stage.ir").out, text) << stage;
  }
  EXPECT_THAT(run(command + "gradients").out, Not(HasSubstr("= grad ")));
}

TEST_F(CompilerCommands, GraphvizDrawsAnyNameAsText) {
  program = "dot";
  if (run("-V").status != 0) GTEST_SKIP() << "Graphviz is not installed";
  const Graph g;
  Tensor x = g.input("x", f32, {4});
  for (const char* name :
       {R"(a"]; evil [label="b)", R"(\N\)", "<b>&lt;</b>", "two\nlines", "é{|}"}) {
    x = x * g.parameter(name, {4}, init::ones());
  }
  folder.write("step.dot", inspect({{"y", x}}, "dot"));
  const Outcome drawn = run("-Tsvg step.dot");
  EXPECT_EQ(drawn.err, "");
  for (const char* text : {">a&quot;]; evil [label=&quot;b<", R"(>\N\<)",
                           ">&lt;b&gt;&amp;lt;&lt;/b&gt;<", ">lines<", ">é{|}<"}) {
    EXPECT_THAT(drawn.out, HasSubstr(text));
  }
}

TEST_F(CompilerCommands, BenchAndInspectRefuseBadInput) {
  expect_refusal("bench ngram", {"not trained by gradient descent"});
  expect_refusal("bench mlp missing.txt", {"missing.txt"});
  expect_refusal("bench mlp --seconds -1", {"--seconds"});
  expect_refusal("bench" + small_mlp + "--device interpreter", {"no kernels"});
  expect_refusal("inspect mlp --vocabulary 0", {"--vocabulary"});
  expect_refusal("inspect mlp --stage parsing", {"--stage", "kernels"});
  expect_refusal("inspect mlp --stage merge --fusion off", {"merge", "fusion off"});
}

TEST_F(CompilerCommands, OptRefusesBadInput) {
  folder.write("graph.ir", R"(%x = input "x" : f32[] %d = grad %x, %x output "d" = %d)");
  folder.write("kernels.ir", "threads 1 kernel { for (t < 4 by 2) {} }");
  folder.write("typo.ir", "%x = input \"x\" : f32[4]\n%y = exp %z");
  folder.write("huge.ir", R"(%x = input "x" : f32[100000, 100000] output "y" = %x)");
  folder.write("wild.ir", R"(%x = input "x" : f32[4] %i = constant 1000000000 : i32[3]
                             %y = gather %x, %i output "y" = %y)");
  folder.write("idle.ir", "threads 1 kernel { nest () {} }");
  expect_refusal("opt wild.ir --passes lower --check", {"1000000000", "passed no check"});
  expect_refusal("opt idle.ir --passes merge", {"its only write"});
  expect_refusal("opt missing.ir", {"missing.ir"});
  expect_refusal("opt typo.ir", {"line 2", "%z"});
  expect_refusal("opt graph.ir --passes autodiff,fuse", {"'fuse'", "plan-memory"});
  expect_refusal("opt graph.ir --passes merge", {"merge must come after lower"});
  expect_refusal("opt graph.ir --passes lower", {"grad must be expanded"});
  expect_refusal("opt graph.ir --threads 0", {"--threads"});
  expect_refusal("opt kernels.ir --passes simplify", {"simplify must come before lower"});
  expect_refusal("opt kernels.ir --passes tile", {"before loops are formed"});
  expect_refusal("opt kernels.ir --check", {"needs a graph"});
  expect_refusal("opt huge.ir --check", {"interpret"});
}

}  // namespace
}  // namespace fg::testing
