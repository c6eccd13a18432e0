// Each test runs in the emulator, and on a card if there is one.
#include <fusegrad/fusegrad.h>
#include <gmock/gmock.h>

#include <cmath>
#include <cstdlib>

#include "frontend/compare.h"
#include "frontend/inspect.h"
#include "frontend/timing.h"
#include "ir/text.h"
#include "tests/fails_with.h"
#include "tests/gpu/emulator.h"
#include "tests/gpu/steps.h"
#include "tests/support/random_program.h"
#include "tests/support/shrink.h"

namespace fg::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;

/// So that small temporaries count as vast.
void with_tiny_cache(ir::Target& target) { target.l2 = 256; }

class OnGpu : public ::testing::TestWithParam<bool> {
 protected:
  void SetUp() override {
    try {
      options.gpu = on_card() ? runtime::cuda_card() : std::make_shared<Emulator>(6);
    } catch (const runtime::GpuError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  static bool on_card() { return GetParam(); }

  std::optional<std::string> difference(const ir::Graph& graph, CompareOptions how = {}) const {
    how.difference_budget = 0;
    try {
      return compare_with_interpreter(graph, graph, options, how);
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  std::optional<std::string> difference(const Outputs& outputs, double tolerance = 2e-4) const {
    return difference(outputs[0].tensor.graph().lower(outputs),
                      {.steps = 1, .tolerance = tolerance});
  }

  Tensor input(const Shape& shape, DType dtype = f32) {
    return g.input("x" + std::to_string(inputs++), dtype, shape);
  }

  CompileOptions options{.device = Device::cuda};
  Graph g;
  int inputs = 0;
};

TEST_P(OnGpu, RandomProgramsEqualTheInterpreter) {
  const auto number = [](const char* name, uint64_t otherwise) {
    return std::getenv(name) ? std::stoull(std::getenv(name)) : otherwise;
  };
  const uint64_t first = number("FUSEGRAD_FIRST_SEED", 0);
  for (uint64_t seed = first; seed < first + number("FUSEGRAD_SEEDS", 64); ++seed) {
    options.fusion = seed % 5 != 4;
    options.adjust_target = seed % 2 == 0 ? nullptr : with_tiny_cache;
    const ir::Graph graph = random_program(seed);
    const auto fails = [&](const ir::Graph& part) { return difference(part, {seed}).has_value(); };
    if (!fails(graph)) continue;
    const ir::Graph small = shrink(graph, fails);
    FAIL() << "seed " << seed << ": " << difference(small, {seed}).value_or("it failed only once")
           << "\n"
           << ir::to_string(small);
  }
}

TEST_P(OnGpu, ProductsHaveTheAccuracyOfFloats) {
  constexpr double tolerance = 5e-7;  // a single product in tf32 would be off by 3e-4
  const std::vector<Shape> sizes{
      {64, 128, 96}, {33, 27, 50}, {5, 70, 1001}, {130, 9, 7}, {8, 16, 6000}};
  for (const Shape& size : sizes) {
    const int64_t m = size[0], n = size[1], k = size[2];
    g = Graph();
    const Outputs outputs{{"plain", matmul(input({m, k}), input({k, n}))},
                          {"linear", linear(input({m, k}), input({n, k}), input({n}))},
                          {"turned", matmul(input({k, m}).transpose(0, 1), input({k, n}))}};
    EXPECT_EQ(difference(outputs, tolerance), std::nullopt) << ir::to_string(size);
  }
}

TEST_P(OnGpu, InfiniteFactorsGiveWhatTheyDoOnTheCpu) {
  constexpr int64_t rows = 20, depth = 300, columns = 24;
  std::vector<float> x(rows * depth, 1), y(depth * columns, 0.3F);
  x[3 * depth + 299] = x[4 * depth] = x[5 * depth + 7] = INFINITY;
  x[4 * depth + 200] = y[100 * columns + 9] = -INFINITY;
  x[6 * depth] = NAN;
  x[7 * depth + 50] = std::numeric_limits<float>::max();  // its high part rounds to infinity
  y[7 * columns + 2] = 0;
  const Tensor product = matmul(input({rows, depth}), input({depth, columns}));
  const std::vector<float> expected = compile(product)({{"x0", x}, {"x1", y}}).front().to_vector();
  EXPECT_THAT(expected, ::testing::IsSupersetOf({INFINITY, -INFINITY}));
  const auto found = compile(product, options)({{"x0", x}, {"x1", y}}).front().to_vector();
  for (size_t i = 0; i < expected.size(); ++i) {
    const float error = std::isfinite(expected[i]) ? 1e-5F * expected[i] : 0;
    ASSERT_THAT(found[i], ::testing::NanSensitiveFloatNear(expected[i], error)) << i;
  }
}

TEST_P(OnGpu, Bfloat16RoundsFactorsToNearestAndSumsInFloat) {
  options.precision = Precision::bf16;
  const Tensor a = g.parameter("a", {40, 1025}, init::constant(1 + 0x1.8p-8));
  const Tensor b = g.parameter("b", {1025, 24}, init::ones());
  EXPECT_THAT(compile(matmul(a, b), options)().front().to_vector(), Each(1025 * (1 + 0x1p-7)));
}

TEST_P(OnGpu, Bfloat16ProductsOfSmallWholeNumbersAreExact) {
  options.precision = Precision::bf16;
  const auto whole = [&](const Shape& shape) { return (input(shape) * 20).to(i32).to(f32); };
  EXPECT_EQ(difference({{"plain", matmul(whole({33, 50}), whole({50, 27}))},
                        {"linear", linear(whole({64, 96}), whole({128, 96}))},
                        {"turned", matmul(whole({700, 12}).transpose(0, 1), whole({700, 40}))}},
                       0),
            std::nullopt);
}

TEST_P(OnGpu, StreamedAttentionAndItsGradientsEqualTheInterpreter) {
  options.adjust_target = [](ir::Target& target) {
    with_tiny_cache(target);
    target.l1 = 12 << 10;
  };
  const std::vector<Attention> cases{{.context = 128},
                                     {.context = 150, .window = 40, .groups = 2, .dropout = 0.2}};
  for (const Attention& attention : cases) {
    const Outputs step = attention.with_gradients();
    ASSERT_THAT(inspect(step, "kernels", options), ::testing::HasSubstr(" if @"));
    EXPECT_EQ(difference(step, 1e-5), std::nullopt) << attention.context;
  }
}

TEST_P(OnGpu, ReductionsOfEveryShapeEqualTheInterpreter) {
  for (const Shape& shape : std::vector<Shape>{{3, 40'001}, {20'000, 12}, {300, 260}, {7, 5}}) {
    g = Graph();
    const Tensor x = input(shape), n = input(shape, i32);
    EXPECT_EQ(difference({{"rows", softmax(x)},
                          {"columns", sum(x, {0})},
                          {"all", amax(x)},
                          {"counts", sum(n.to(i64), {0})}}),
              std::nullopt)
        << ir::to_string(shape);
  }
}

TEST_P(OnGpu, ScattersKeepTheirOrder) {
  for (const int64_t rows : {5, 3000}) {
    g = Graph();
    const Tensor table = input({rows, 40}), ids = input({20, 10}, i32),
                 values = input({20, 10, 40});
    EXPECT_EQ(difference({{"added", index_add(table, 0, ids, values)},
                          {"set", index_copy(table, 0, ids, values)}}),
              std::nullopt)
        << rows;
  }
}

TEST_P(OnGpu, ScattersOfFewIdsAndOfSingleNumbersEqualTheInterpreter) {
  const Tensor table = input({7, 30});
  EXPECT_EQ(difference({{"few", index_copy(input({9, 700}), 0, input({12}, i32), input({12, 700}))},
                        {"numbers", index_copy(input({50}), 0, input({333}, i32), input({333}))},
                        {"lists", grad(sum(square(take_along_axis(table, input({7, 45}, i32), 1))),
                                       table)}}),
            std::nullopt);
}

TEST_P(OnGpu, ModelsTrainAsInTheInterpreter) {
  const auto trained = [](const Model& model, const Settings& settings, const CompileOptions& how) {
    Program program = compile(step_of(model, settings), how);
    program.run(2);
    std::vector<float> all;
    for (const std::string& name : program.weights().names(Role::parameter))
      std::ranges::copy(program.weights()[name].span(), std::back_inserter(all));
    return all;
  };
  std::vector<ModelCase> cases{
      {models::mlp(), {{"batch", 32}, {"hidden", 200}}},
      {models::mlp(), {{"batch", 19}, {"hidden", 33}, {"vocabulary", 2001}, {"clip", 0.1}}},
      {models::gpt(),
       {{"batch", 3}, {"context", 20}, {"embedding", 32}, {"layers", 1}, {"heads", 2}}}};
  std::ranges::move(small_transformers(), std::back_inserter(cases));
  for (auto& [model, settings] : cases) {
    settings.update({{"optimizer", "sgd"}, {"lr", 0.5}, {"warmup", 0}});
    EXPECT_THAT(trained(model, settings, options),
                ::testing::Pointwise(::testing::FloatNear(2e-5),
                                     trained(model, settings, {.device = Device::interpreter})))
        << model.name;
  }
}

TEST_P(OnGpu, SmallMatricesInBatchesEqualTheInterpreter) {
  const Tensor x = input({3, 5, 12, 20}), vector = input({20, 1});
  EXPECT_EQ(difference({{"square", matmul(x, x.transpose(2, 3))},
                        {"across", matmul(x.transpose(0, 2), input({5, 20, 9}))},
                        {"vector", matmul(x, vector)}}),
            std::nullopt);
}

TEST_P(OnGpu, ABadIdStopsTheStepsBeforeAnyStateIsWritten) {
  const Tensor count = g.state("count", i32, {}), total = g.state("total", f32, {300});
  g.update(count, count + 1);
  g.update(total, total + g.table("rows", std::vector<float>{1, 2, 3}, {3})[count]);
  Program program = compile(count, options);
  EXPECT_THAT([&] { program.run(150); }, fails_with("the id 3", "from 0 to 2"));
  EXPECT_EQ(g.weights()["count"].item<int32_t>(), 3);
  EXPECT_THAT(g.weights()["total"].to_vector(), Each(6));
  g.weights().set("count", 1);
  program.run(1);
  EXPECT_THAT(g.weights()["total"].to_vector(), Each(8));
}

TEST_P(OnGpu, WeightsMoveBetweenDevices) {
  const Tensor x = g.state("x", f32, {2}, init::ones());
  g.update(x, 2 * x + input({2}));
  Program here = compile(x), there = compile(x, options);
  const std::vector<float> nothing{0, 0}, some{1, 2};
  there({{"x0", some}});
  here({{"x0", nothing}});
  EXPECT_THAT(there().front().to_vector(), ElementsAre(6, 8));
  g.weights()["x"].span()[0] = 0;
  there({{"x0", nothing}});
  EXPECT_THAT(g.weights()["x"].to_vector(), ElementsAre(0, 36));
}

TEST_P(OnGpu, EveryKernelIsTimed) {
  const Tensor x = g.parameter("x", {700, 300}, init::normal());
  options.fusion = false;
  Program program = compile(sum(x * x), options);
  const std::vector<double> seconds = program.executable().profile(3);
  EXPECT_THAT(seconds, ::testing::SizeIs(Gt(1)));
  EXPECT_THAT(seconds, Each(Gt(0)));
}

TEST_P(OnGpu, TooLittleMemoryIsOneClearError) {
  const Tensor x = input({1 << 20, 1}), outer = exp(x * x.transpose(0, 1));
  options.fusion = false;
  EXPECT_THAT([&] { compile(sum(outer), options); }, fails_with("too little memory"));
}

INSTANTIATE_TEST_SUITE_P(Gpu, OnGpu, ::testing::Bool(),
                         [](const auto& info) { return info.param ? "card" : "emulator"; });

TEST(GpuMemory, WeightsStayOnTheDeviceUntilTheHostLooks) {
  const auto emulator = std::make_shared<Emulator>(2);
  const CompileOptions options{.device = Device::cuda, .gpu = emulator};
  Graph g;
  const Tensor x = g.state("x", f32, {1000});
  Program reader = compile(sum(x), options);
  g.update(x, x + 1);
  Program writer = compile(amax(x), options);
  writer.run(1);
  emulator->copied_bytes = 0;
  writer.run(2);
  EXPECT_EQ(reader().front().item(), 3000);
  EXPECT_LT(emulator->copied_bytes, 100);
  EXPECT_THAT(g.weights()["x"].to_vector(), Each(3));
}

TEST(GpuDriver, ItsAbsenceIsOneClearError) {
  try {
    runtime::cuda_card();
  } catch (const runtime::GpuError& error) {
    const Graph g;
    EXPECT_THAT([&] { compile(g.arange(3), {.device = Device::cuda}); }, fails_with(error.what()));
    return;
  }
  GTEST_SKIP() << "this machine has a card";
}

}  // namespace
}  // namespace fg::testing
