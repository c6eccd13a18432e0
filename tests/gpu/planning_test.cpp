#include <gmock/gmock.h>

#include "frontend/backend.h"
#include "frontend/compare.h"
#include "tests/gpu/steps.h"

namespace fg::testing {
namespace {

double planned_bytes(const Outputs& step) {
  const ir::Module module = passes::plan(step[0].tensor.graph().lower(step),
                                         settings_for({.target = "sm_90", .device = Device::cuda}));
  return static_cast<double>(module.bytes(ir::Buffer::Space::temporary));
}

TEST(GpuPlan, MemoryGrowsLinearlyWithTheContext) {
  const auto of_gpt = [](int64_t context) {
    return planned_bytes(step_of(models::gpt(), {{"batch", 1},
                                                 {"context", context},
                                                 {"embedding", 128},
                                                 {"layers", 1},
                                                 {"heads", 4},
                                                 {"dropout", 0.1}}));
  };
  const double bytes = of_gpt(2048);
  EXPECT_LT(bytes, 4 * 2048 * 2048 * sizeof(float));  // one copy of the scores
  EXPECT_LT(of_gpt(16 * 2048), 24 * bytes);
}

TEST(GpuPlan, WideAndGroupedHeadsNeedNoWholeScores) {
  const Attention attention{
      .context = 30'000, .window = 512, .heads = 2, .groups = 4, .width = 128};
  EXPECT_LT(planned_bytes(attention.with_gradients()), 10.0 * 8 * 30'000 * 128 * sizeof(float));
}

TEST(GpuPlan, StreamsMeanTheSameOnTheCpu) {
  const Outputs step = Attention{.context = 150, .window = 40}.with_gradients();
  const ir::Graph graph = step[0].tensor.graph().lower(step);
  passes::Settings settings = settings_for({.target = "sm_90", .device = Device::cuda});
  settings.target.l1 = 12 << 10;
  settings.target.l2 = 256;
  settings.target.threads = 2;
  passes::Stage streamed;
  passes::plan(graph, settings, [&](const passes::Pass& pass, const passes::Stage& stage, double) {
    if (pass.name == "stream") streamed = stage;
  });
  ASSERT_THAT(passes::to_string(streamed), ::testing::HasSubstr(" if @"));
  EXPECT_EQ(compare_with_interpreter(graph, streamed, {}, {.difference_budget = 0}), std::nullopt);
}

}  // namespace
}  // namespace fg::testing
