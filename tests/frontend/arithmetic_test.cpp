// Inputs on which training tools are known to go wrong.
#include <bit>
#include <cmath>
#include <numbers>

#include "ir/text.h"
#include "tests/fails_with.h"
#include "tests/frontend/on_each_backend.h"

namespace fg::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Arithmetic : public OnEachBackend {};

const auto all_finite = Each(::testing::Truly([](float x) { return std::isfinite(x); }));

TEST_P(Arithmetic, RowsThatNoIdNamesStayOutOfTheGradients) {
  const Tensor table = normal("table", {3, 8}), weight = normal("weight", {16, 8});
  const Tensor zero_first = table * (g.arange(3) > 0).unsqueeze(1);
  const Tensor x = zero_first[1 + g.arange(64) % 2];
  const Tensor loss = sum(sin(linear(x / norm(x, -1, true), weight)));
  EXPECT_THAT(values(cat({grad(loss, table), grad(loss, weight)})), all_finite);
}

TEST_P(Arithmetic, ActivationsSaturateCleanly) {
  using Pair = std::pair<Tensor (*)(const Arg&), double (*)(double)>;
  const Floats points{-100, -20, -13.24F, 0, 13.24F, 20, 100};
  const Tensor x = given(points);
  for (const auto& [activation, exact] :
       {Pair{tanh, [](double t) { return std::tanh(t); }},
        Pair{sigmoid, [](double t) { return 1 / (1 + std::exp(-t)); }},
        Pair{silu, [](double t) { return t / (1 + std::exp(-t)); }},
        Pair{relu, [](double t) { return t > 0 ? t : 0; }},
        Pair{gelu, [](double t) { return t * std::erfc(-t / std::numbers::sqrt2) / 2; }},
        Pair{gelu_tanh, [](double t) {
               return t / (1 + std::exp(-1.5957691 * (t + 0.044715 * t * t * t)));
             }}}) {
    Floats expected;
    for (const float point : points) expected.push_back(static_cast<float>(exact(point)));
    EXPECT_THAT(values(activation(x)), near(expected));
    EXPECT_THAT(values(grad(sum(activation(x)), x)), all_finite);
    EXPECT_THAT(values(activation(given({NAN}))), near({NAN}));
  }
  EXPECT_THAT(values(log(sigmoid(given({-20.F})))), near({-20}));
  EXPECT_FLOAT_EQ(values(grad(sum(sigmoid(x)), x))[3], 0.25);
}

TEST_P(Arithmetic, SoftmaxOfHugeValuesSumsToOne) {
  EXPECT_THAT(values(sum(softmax(normal("x", {5, 33}) * 1e14), -1)), near(Floats(5, 1)));
}

TEST_P(Arithmetic, SoftmaxGivesZeroForMinusInfinity) {
  Floats row(64, -INFINITY), expected(64, 0);
  row.resize(264, 3);
  expected.resize(264, 0.005F);
  EXPECT_THAT(values(softmax(given(row))), near(expected, 1e-8F));
}

TEST_P(Arithmetic, UnusedLanesJoinNoReduction) {
  EXPECT_THAT(values(log_softmax(given(Floats(20, -200), {2, 10}))),
              near(Floats(20, -std::numbers::ln10_v<float>)));
}

TEST_P(Arithmetic, LayerNormOfLargeValues) {
  EXPECT_THAT(values(layer_norm(given({40000.F, 40001.F, 40002.F, 40003.F}))),
              near({-1.3416F, -0.4472F, 0.4472F, 1.3416F}, 1e-4F));
}

TEST_P(Arithmetic, LongSumsDoNotStick) {
  if (GetParam().device == Device::interpreter) GTEST_SKIP() << "float64 needs no care";
  const Tensor rows = given({0.49F, 0.51F}).expand({50'000'000, 2});
  EXPECT_THAT(values(mean(rows, 0)), near({0.49F, 0.51F}));
}

TEST_P(Arithmetic, AdamLeavesNoDenormals) {
  if (GetParam().device == Device::interpreter) GTEST_SKIP() << "only kernels flush them";
  const Tensor w = normal("w", {4096});
  build(minimize(sum(w) * (g.step() == 0), AdamW{})).run(2000);
  EXPECT_THAT(g.weights()["optimizer.exp_avg.w"].to_vector(), Each(0));
}

TEST_P(Arithmetic, RepeatedRowsAddTheirGradients) {
  const Tensor table = normal("table", {3, 1});
  EXPECT_THAT(values(grad(sum(table[given(Ints{1, 1, 2})]), table)), ElementsAre(0, 2, 1));
}

TEST_P(Arithmetic, ABadIdIsNamedAndChangesNothing) {
  const Tensor logits = normal("table", {5, 4})[g.input("ids", i32, {2})] + normal("bias", {4});
  Program step = build(minimize(cross_entropy(logits, g.input("targets", i32, {2})), AdamW{}));
  const Floats before = g.weights()["bias"].to_vector();
  const auto stepping = [&](int id, int target) {
    return [=, &step] { step({{"ids", Ints{0, id}}, {"targets", Ints{target, 0}}}); };
  };
  EXPECT_THAT(stepping(-2, 0), fails_with("id -2"));
  EXPECT_THAT(stepping(5, 0), fails_with("id 5", "0 to 4"));
  EXPECT_THAT(stepping(0, 4), fails_with("id 4", "0 to 3"));
  EXPECT_EQ(g.weights()["bias"].to_vector(), before);
  EXPECT_EQ(g.weights()[setting::step].item<int64_t>(), 0);
  stepping(4, 3)();
  EXPECT_NE(g.weights()["bias"].to_vector(), before);
}

TEST_P(Arithmetic, AWideIdDoesNotWrapIntoRange) {
  const Tensor rows = normal("table", {5})[given<int64_t>({int64_t{1} << 32})];
  EXPECT_THAT([&] { values(rows); }, fails_with("out of range"));
}

TEST_P(Arithmetic, ABatchOfIgnoredTargetsCountsForNothing) {
  const Tensor logits = normal("logits", {2, 3});
  const Tensor loss = cross_entropy(logits, given(Ints{-100, -100}), {.ignore_index = -100});
  EXPECT_THAT(values(loss), ElementsAre(0));
  EXPECT_THAT(values(grad(loss, logits)), Each(0));
}

TEST_P(Arithmetic, CrossEntropyWeighsAndIgnoresTokens) {
  // Every row has the probabilities 1/4 and 3/4.
  const Tensor bias = given({0.F, std::log(3.F)}), logits = given(Floats(6, 7), {3, 2}) + bias;
  const Tensor loss = cross_entropy(logits, given(Ints{0, -1, 1}),
                                    {.ignore_index = -1, .weights = given({1.F, 50.F, 3.F})});
  EXPECT_THAT(values(loss), near({-(std::log(0.25F) + 3 * std::log(0.75F)) / 4}));
  EXPECT_THAT(values(grad(loss, logits)), near({-0.1875, 0.1875, 0, 0, 0.1875, -0.1875}));
  EXPECT_THAT(values(cross_entropy(bias, given(Ints{1}, {}), {.label_smoothing = 0.2})),
              near({-0.1F * std::log(0.25F) - 0.9F * std::log(0.75F)}));
}

TEST_P(Arithmetic, AFullyMaskedRowGivesZero) {
  const Tensor q = normal("q", {3, 2}), k = normal("k", {3, 2}), v = normal("v", {3, 2});
  const Tensor y =
      scaled_dot_product_attention(q, k, v, {.mask = causal_mask(g.arange(3) - 1, g.arange(3))});
  EXPECT_THAT(values(y[0]), Each(0));
  EXPECT_THAT(values(y[1]), near(values(v[0])));
  EXPECT_THAT(values(cat(grad(sum(square(y)), {q, k, v}))), all_finite);
}

TEST_P(Arithmetic, DropoutUsesOneMaskInBothDirections) {
  const Tensor x = given(Floats(1001, 1)), y = dropout(x, 0.5);
  Program program = build({{"y", y}, {"gradient", grad(sum(y), x)}});
  EXPECT_EQ(program()["y"].to_vector(), program()["gradient"].to_vector());
  EXPECT_THAT(values(mean(y)), near({1}, 0.15F));
}

TEST_P(Arithmetic, AccumulationEqualsOneLargeBatch) {
  const auto train = [&](const Weights& weights, int64_t first, int64_t count, int64_t accumulate) {
    const Graph graph(weights);
    const Tensor tokens = graph.arange(count) + first;
    const Tensor logits = graph.parameter("w", {7, 5}, init::normal())[tokens % 7];
    const MinimizeOptions options{
        .clip = 0.1, .accumulate = accumulate, .weight = graph.full({}, count)};
    build(minimize(cross_entropy(logits, tokens % 5), Sgd{1, 0.5, 0.1}, options))();
  };
  const Weights whole, parts;
  for (int update = 0; update < 2; ++update) {
    train(whole, 0, 112, 1);
    train(parts, 0, 11, 2);
    train(parts, 11, 101, 2);
  }
  EXPECT_THAT(parts["w"].to_vector(), near(whole["w"].to_vector()));
}

TEST_P(Arithmetic, ATiedMatrixGetsBothGradientsInOneUpdate) {
  const Tensor w = g.parameter("w", {2, 1}, init::zeros());
  g.weights().set("w", Floats{1, 2});
  // The loss is w0 * (w0 + w1).
  build(minimize(sum(linear(embedding(given(Ints{0}), w), w)), Sgd{.lr = 0.5}))();
  EXPECT_THAT(g.weights()["w"].to_vector(), ElementsAre(-1, 1.5));
}

TEST_P(Arithmetic, NextValuesComeFromTheOldOnes) {
  const Tensor a = given({1.F, 2.F, 3.F, 4.F}), b = given({5.F, 6.F, 7.F, 8.F});
  const Tensor queue = given({1.F, 2.F, 3.F}), square = given({1.F, 2.F, 3.F, 4.F});
  g.update(a, b);
  g.update(b, a);
  g.update(queue, cat({queue.slice(0, 2, 3), queue.slice(0, 0, 2)}));
  g.update(square, square.reshape({2, 2}).transpose().flatten());
  values(a);
  EXPECT_THAT(values(cat({a, b, queue, square})),
              ElementsAre(5, 6, 7, 8, 1, 2, 3, 4, 3, 1, 2, 1, 3, 2, 4));
}

TEST_P(Arithmetic, WarmUpMayOutlastTheRun) {
  const MinimizeOptions options{.schedule = schedule::cosine(), .steps = 2, .warmup = 4};
  Program step = build(minimize(sum(normal("w", {1})), Sgd{.lr = 1}, options));
  for (const float rate : {0.25F, 0.25F, 0.F, 0.F}) EXPECT_NEAR(step()["lr"].item(), rate, 1e-6);
}

TEST_P(Arithmetic, AThirdKeepsItsBits) {
  const ir::Graph graph = g.lower({{"y", given(Floats(17, 1)) * (1.F / 3)}});
  Program program(ir::parse_graph(ir::to_string(graph)), g.weights(), GetParam());
  EXPECT_THAT(program().front().to_vector(), Each(std::bit_cast<float>(0x3EAAAAAB)));
}

TEST_P(Arithmetic, ViewsComeOutDense) {
  EXPECT_THAT(values(given(Floats{1, 2, 3, 4, 5, 6}, {2, 3}).transpose()),
              ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(values(given(Floats{1, 2}).expand({3, 2})), ElementsAre(1, 2, 1, 2, 1, 2));
}

TEST_P(Arithmetic, ConsecutiveQueryHeadsShareAValueHead) {
  const Tensor v = given(Floats{1, 1, 1, 2, 2, 2}, {2, 3, 1});
  const Tensor y = scaled_dot_product_attention(normal("q", {4, 1, 5}), normal("k", {2, 3, 5}), v);
  EXPECT_THAT(values(y), near({1, 1, 2, 2}));
}

TEST_P(Arithmetic, AnUnusedExpertHasAGradientOfExactlyZero) {
  const Tensor experts = normal("experts", {4, 3, 3});
  const Tensor chosen = experts[g.input("route", i32, {4})];
  const Tensor y = sum(tanh(einsum("ni,nio->no", normal("x", {4, 3}), chosen)));
  Program step = build({{"others", grad(y, experts).slice(0, 1, 4)}});
  EXPECT_THAT(step({{"route", Ints{0, 1, 2, 3}}}).front().to_vector(), Each(::testing::Ne(0)));
  EXPECT_THAT(step({{"route", Ints{0, 0, 0, 0}}}).front().to_vector(), Each(0));
}

TEST_P(Arithmetic, LateStepsStillAdvance) {
  Outputs outputs = minimize(sum(normal("w", {1})), AdamW{.lr = 1}, {schedule::inverse(1e-9)});
  outputs.push_back({"noise", rand(g, {4})});
  Program step = build(outputs);
  Floats previous;
  for (const int64_t start : {int64_t{1} << 24, int64_t{1} << 31, int64_t{1} << 32}) {
    g.weights().set(setting::step, start);
    for (int i = 0; i < 2; ++i) {
      const Floats noise = step()["noise"].to_vector();
      EXPECT_NE(noise, std::exchange(previous, noise));
    }
    EXPECT_NEAR(step.results()["lr"].item(), 1 / (1 + 1e-9 * start), 1e-6);
    EXPECT_EQ(g.weights()[setting::step].item<int64_t>(), start + 2);
  }
  EXPECT_THAT(g.weights()["w"].to_vector(), all_finite);
}

TEST_P(Arithmetic, ATensorPast31BitsIsRightOrRefused) {
  if (!GetParam().fusion) GTEST_SKIP() << "it would take a buffer of 10 GB";
  const Tensor line = g.arange(50'000) + given(Ints{0});
  try {
    EXPECT_THAT(values(amax(line.unsqueeze(1) + line)), ElementsAre(99'998));
  } catch (const Error& error) {
    EXPECT_THAT(error.what(), ::testing::ContainsRegex("too large|more than"));
  }
}

INSTANTIATE_TEST_SUITE_P(On, Arithmetic, each_backend(), backend_name);

}  // namespace
}  // namespace fg::testing
