// NVIDIA's assembler is the judge of PTX. These tests skip where it is not installed.
#include <gmock/gmock.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "frontend/inspect.h"
#include "tests/gpu/steps.h"
#include "tests/scratch_folder.h"

namespace fg::testing {
namespace {

class Assembler : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(FUSEGRAD_PTXAS)) GTEST_SKIP() << "ptxas is not installed";
  }

  /// All that ptxas has to say, which includes any spill.
  static std::string complaints(const Outputs& step, Precision precision = Precision::f32) {
    const ScratchFolder folder;
    const std::string ptx = inspect(
        step, "assembly", {.target = GetParam(), .device = Device::cuda, .precision = precision});
    const std::string file = folder.write("step.ptx", ptx).string();
    const int status = std::system(fmt::format("'{0}' -arch {1} --warn-on-spills -o '{2}.cubin' "
                                               "'{2}' > '{2}.log' 2>&1",
                                               FUSEGRAD_PTXAS, GetParam(), file)
                                       .c_str());
    std::stringstream log;
    log << std::ifstream(file + ".log").rdbuf();
    return (status == 0 ? "" : "it failed: ") + log.str();
  }
};

TEST_P(Assembler, TakesEachModelWithoutSpills) {
  EXPECT_EQ(complaints(step_of(models::bigram(), {})), "");
  EXPECT_EQ(
      complaints(step_of(models::mlp(), {{"vocabulary", 17907}, {"batch", 128}, {"clip", 1.0}})),
      "");
  EXPECT_EQ(complaints(step_of(models::gpt(), {{"batch", 4},
                                               {"context", 128},
                                               {"embedding", 512},
                                               {"layers", 1},
                                               {"heads", 8},
                                               {"dropout", 0.1}})),
            "");
  EXPECT_EQ(complaints(step_of(
                models::gpt(),
                {{"batch", 32}, {"context", 16}, {"embedding", 64}, {"layers", 1}, {"heads", 4}})),
            "");
}

TEST_P(Assembler, TakesStreamsInEitherPrecision) {
  const Attention attention{.context = 2000, .heads = 2, .width = 64, .dropout = 0.1};
  for (const Precision precision : {Precision::f32, Precision::bf16})
    EXPECT_EQ(complaints(attention.with_gradients(), precision), "");
}

/// To save time, the two architectures take turns.
TEST_P(Assembler, TakesTheOtherTransformers) {
  const std::vector<ModelCase> cases = small_transformers();
  for (size_t i = GetParam() == std::string("sm_80") ? 0 : 1; i < cases.size(); i += 2)
    EXPECT_EQ(complaints(step_of(cases[i].model, cases[i].settings)), "") << cases[i].model.name;
}

INSTANTIATE_TEST_SUITE_P(Gpu, Assembler, ::testing::Values("sm_80", "sm_90"),
                         [](const auto& info) { return info.param; });

}  // namespace
}  // namespace fg::testing
