// What compiled kernels promise: accuracy, products of any shape, and the same bits on many
// threads.
#include <fusegrad/fusegrad.h>

#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "codegen/routines.h"
#include "codegen/targets.h"
#include "frontend/backend.h"
#include "frontend/compare.h"
#include "tests/fails_with.h"

namespace fg::testing {
namespace {

class OnEachTarget : public ::testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      if (codegen::runs_here(codegen::make_target(GetParam()))) return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is for another architecture
    }
    GTEST_SKIP() << "this processor cannot run " << GetParam();
  }

  static std::vector<float> computed(const Tensor& x) {
    return compile(x, {.threads = 1, .target = GetParam()})().front().to_vector();
  }
};

INSTANTIATE_TEST_SUITE_P(Target, OnEachTarget, ::testing::Values("avx512", "avx2", "generic"),
                         [](const auto& info) { return info.param; });

/// Floats of every magnitude, more where the functions bend, and the special ones. Kernels take
/// subnormal numbers for zero, so there are none.
std::vector<float> sweep_of_floats() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> sweep{Limits::quiet_NaN()};
  for (const float x :
       {0.F, 1.F, 88.72F, 88.73F, Limits::min(), Limits::max(), Limits::infinity()}) {
    sweep.insert(sweep.end(), {x, -x});
  }
  for (uint64_t bits = 0; bits >> 32 == 0; bits += 40'009) {
    const auto x = std::bit_cast<float>(static_cast<uint32_t>(bits));
    if (std::isnormal(x)) sweep.push_back(x);
  }
  for (int i = -50'000; i < 50'000; ++i) sweep.push_back(static_cast<float>(i) * 2.1e-4F);
  return sweep;
}

struct MathFunction {
  const char* name;
  Tensor (*compiled)(const Arg&);
  double (*exact)(double);
  bool is_periodic = false;

  /// The claims of codegen/vector_math.h.
  bool allows(float x, float result) const {
    const double wanted = exact(x);
    if (std::isnan(wanted)) return std::isnan(result);
    if (std::isinf(x) || std::isinf(static_cast<float>(wanted))) {
      return result == static_cast<float>(wanted);
    }
    if (is_periodic && std::abs(x) > 1e9) return std::abs(result) <= 1;
    if (result == 0 && std::abs(wanted) < 2e-38) return true;
    return std::abs(result - wanted) <= 1e-6 * (is_periodic ? 1 : std::abs(wanted));
  }
};

TEST_P(OnEachTarget, VectorMathKeepsItsErrorBoundAndLimits) {
  const std::vector<float> xs = sweep_of_floats();
  for (const MathFunction& function : {MathFunction{"exp", exp, std::exp},
                                       {"log", log, std::log},
                                       {"tanh", tanh, std::tanh},
                                       {"erf", erf, std::erf},
                                       {"sin", sin, std::sin, true},
                                       {"cos", cos, std::cos, true}}) {
    const std::vector<float> ys =
        computed(function.compiled(Graph().table("x", xs, {std::ssize(xs)})));
    for (size_t i = 0; i < xs.size(); ++i) {
      if (function.allows(xs[i], ys[i])) continue;
      ADD_FAILURE() << fmt::format("{}({}) is {}, not {}", function.name, xs[i], ys[i],
                                   function.exact(xs[i]));
      break;
    }
  }
}

/// Small whole numbers, whose products are exact in any order.
struct WholeMatrix {
  int64_t rows, columns;
  bool transposed;
  std::vector<float> elements;

  static WholeMatrix random(int64_t rows, int64_t columns, bool transposed, std::mt19937& engine) {
    std::vector<float> elements(rows * columns);
    for (float& element : elements) element = static_cast<float>(engine() % 15) - 7;
    return {rows, columns, transposed, std::move(elements)};
  }

  Tensor in(const Graph& g, const char* name) const {
    return transposed ? g.table(name, elements, {columns, rows}).transpose()
                      : g.table(name, elements, {rows, columns});
  }

  std::vector<double> operator*(const std::vector<double>& x) const {
    std::vector<double> y(rows);
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t j = 0; j < columns; ++j) {
        y[i] += elements[transposed ? j * rows + i : i * columns + j] * x[j];
      }
    }
    return y;
  }
};

/// Checks (A B) x = A (B x) for a random x, which takes no product of matrices (Freivalds, 1977).
void expect_exact_products(const CompileOptions& options) {
  std::mt19937 engine(1);
  // Single rows and columns, ragged register tiles, past the blocks of depth and of rows,
  // and a stride that crowds the cache.
  for (const auto& [rows, depth, columns] : {std::array{1, 37, 53},
                                             {53, 37, 1},
                                             {7, 2, 5},
                                             {33, 19, 67},
                                             {70, 33, 45},
                                             {613, 1103, 131},
                                             {40, 2101, 33},
                                             {2048, 300, 257}}) {
    for (const int transposed : {0, 1, 2, 3}) {
      const auto a = WholeMatrix::random(rows, depth, (transposed & 1) != 0, engine);
      const auto b = WholeMatrix::random(depth, columns, (transposed & 2) != 0, engine);
      const Graph g;
      const WholeMatrix product{
          rows, columns, false,
          compile(matmul(a.in(g, "a"), b.in(g, "b")), options)().front().to_vector()};
      std::vector<double> x(columns);
      for (double& element : x) element = static_cast<double>(1 + engine() % 100'000);
      EXPECT_TRUE(product * x == a * (b * x))
          << rows << " x " << depth << " x " << columns << ", transposition " << transposed;
    }
  }
}

TEST_P(OnEachTarget, ProductsAreRightInEachTransposition) {
  expect_exact_products({.threads = 1, .target = GetParam()});
}

TEST(Bfloat16, ProductsOfSmallWholeNumbersStayExact) {
  expect_exact_products({.threads = 3, .precision = Precision::bf16});
}

TEST(Bfloat16, RoundsFactorsToNearestAndSumsInFloat) {
  if (!codegen::has_bfloat16(codegen::make_target("native"))) GTEST_SKIP() << "no bfloat16 here";
  const Graph g;
  const Tensor a = g.parameter("a", {64, 1025}, init::constant(1 + 0x1.8p-8));
  const Tensor b = g.parameter("b", {1025, 64}, init::ones());
  Program program = compile(matmul(a, b), {.threads = 1, .precision = Precision::bf16});
  EXPECT_EQ(program().front().to_vector(), std::vector<float>(64 * 64, 1025 * (1 + 0x1p-7)));
}

/// Embeddings, blocks of causal attention with dropout, and a loss, with enough work to share out.
Outputs attention_step(const Tensor& tokens, int layers) {
  constexpr int64_t classes = 100, heads = 2, width = 32;
  const Graph g = tokens.graph();
  const Tensor table = g.parameter("table", {classes, width}, init::normal());
  const Tensor positions = g.arange(tokens.size(1));
  Tensor x = table[tokens];
  for (int layer = 0; layer < layers; ++layer) {
    const auto through = [&](const char* name, const Tensor& input) {
      return linear(input,
                    g.parameter(name + std::to_string(layer), {width, width}, init::kaiming()));
    };
    const Tensor q = through("in", layer_norm(x)).unflatten(2, {heads, -1}).transpose(1, 2);
    const Tensor mixed = scaled_dot_product_attention(
        q, q, q, {.mask = causal_mask(positions, positions), .dropout = 0.1});
    x += through("out", mixed.transpose(1, 2).flatten(2));
  }
  return minimize(cross_entropy(linear(x, table), tokens), Sgd{.momentum = 0.9}, {.clip = 1});
}

std::string bytes_of(const Weights& weights) {
  std::string all;
  for (const std::string& name : weights.names()) {
    for (const std::byte byte : weights[name].bytes()) all += static_cast<char>(byte);
  }
  return all;
}

class OnThreads : public ::testing::TestWithParam<int> {
 protected:
  static constexpr int64_t batch = 16, time = 80;

  static Program training(int64_t seed) {
    const Tensor tokens = Graph(Weights(seed)).input("tokens", i32, {batch, time});
    return compile(attention_step(tokens, 1), {.threads = GetParam()});
  }

  static std::vector<int32_t> valid_tokens() {
    std::vector<int32_t> tokens(batch * time);
    for (size_t i = 0; i < tokens.size(); ++i) tokens[i] = static_cast<int32_t>(i * i % 97);
    return tokens;
  }
};

INSTANTIATE_TEST_SUITE_P(Count, OnThreads, ::testing::Values(3, 16, 64),
                         ::testing::PrintToStringParamName());

TEST_P(OnThreads, TrainingEqualsTheInterpreter) {
  const Program program = training(0);
  ASSERT_EQ(passes::plan(program.graph(), settings_for(program.options())).threads, GetParam());
  EXPECT_EQ(
      compare_with_interpreter(program.graph(), program.graph(), program.options(), {.steps = 1}),
      std::nullopt);
}

TEST_P(OnThreads, TheSameSeedGivesTheSameBits) {
  const auto trained = [](int64_t seed, int calls, int steps) {
    Program program = training(seed);
    program.feed("tokens", valid_tokens());
    for (int call = 0; call < calls; ++call) program.run(steps);
    return bytes_of(program.weights());
  };
  const std::string first = trained(1, 1, 4);
  EXPECT_TRUE(trained(1, 4, 1) == first);
  EXPECT_FALSE(trained(2, 1, 4) == first);
}

TEST_P(OnThreads, ABadIdLeavesTheWeightsUnchanged) {
  Program program = training(0);
  for (const int64_t place : {int64_t{0}, batch * time / 2, batch * time - 1}) {
    std::vector<int32_t> tokens = valid_tokens();
    const std::string earlier = bytes_of(program.weights());
    program({{"tokens", tokens}});
    const std::string before = bytes_of(program.weights());
    EXPECT_FALSE(before == earlier);
    tokens[place] = place == 0 ? -1 : 100;
    program.feed("tokens", tokens);
    EXPECT_THAT([&] { program.run(3); }, fails_with(fmt::format("the id {} is", tokens[place])));
    EXPECT_TRUE(bytes_of(program.weights()) == before);
  }
}

TEST(Routines, EqualLayersShareThem) {
  const auto routines_for = [](int layers) {
    const Graph g;
    const ir::Graph graph = g.lower(attention_step(g.input("tokens", i32, {16, 128}), layers));
    return codegen::find_routines(passes::plan(graph, {.target = {.threads = 2}}));
  };
  const codegen::Routines few = routines_for(6), many = routines_for(24);
  EXPECT_GT(many.calls.size(), 3 * few.calls.size());
  EXPECT_LT(many.routines.size(), 1.5 * few.routines.size());
}

TEST(Routines, TheStepsOfARecurrenceShareThem) {
  const auto routines_for = [](int steps) {
    const Graph g;
    Tensor h = g.zeros({64, 256});
    for (const Tensor& x : unbind(g.input("series", f32, {steps, 64, 256}))) {
      h = tanh(x + Module(g).project(h, 256));
    }
    return codegen::find_routines(passes::plan(g.lower(minimize(sum(h), Sgd{})), {})).routines;
  };
  EXPECT_LT(routines_for(800).size(), 2 * routines_for(200).size());
}

}  // namespace
}  // namespace fg::testing
