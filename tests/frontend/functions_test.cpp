// The DSL's functions against values worked out by hand.
#include <cmath>

#include "tests/frontend/on_each_backend.h"

namespace fg::testing {
namespace {

using ::testing::ElementsAre;

class Functions : public OnEachBackend {
 protected:
  Tensor x = given(Floats{1, 2, 3, 4, 5, 6}, {2, 3});
};

TEST_P(Functions, BroadcastAndPromote) {
  EXPECT_EQ(((x > 2) & true).dtype(), boolean);
  EXPECT_THAT(values(x * g.arange(3) - g.arange(2).unsqueeze(1)), ElementsAre(0, 2, 6, -1, 4, 11));
  EXPECT_THAT(values(g.arange(3) / 2), ElementsAre(0, 0.5, 1));
  EXPECT_THAT(values(floor_divide(g.arange(3) - 1, 2)), ElementsAre(-1, 0, 0));
  EXPECT_THAT(values((x[0] > 1) + (x[0] > 2)), ElementsAre(0, 1, 2));
  EXPECT_THAT(values(clamp(x, 2, 4.5) * sign(x - 2)), ElementsAre(-2, 0, 3, 4, 4.5, 4.5));
}

TEST_P(Functions, Powers) {
  const Tensor base = given(Floats{-2, 0, 4});
  EXPECT_THAT(values(pow(base, 3)), ElementsAre(-8, 0, 64));
  EXPECT_THAT(values(pow(base, -2.0)), ElementsAre(0.25, INFINITY, 0.0625));
  EXPECT_THAT(values(pow(base, 1.5)), near({NAN, 0, 8}));
  EXPECT_THAT(values(pow(2, base)), near({0.25, 1, 16}));
  EXPECT_THAT(values(grad(sum(pow(abs(base), 1.5)), base)), near({-2.12132F, 0, 3}));
}

TEST_P(Functions, Reductions) {
  EXPECT_THAT(values(var(x, 1)), ElementsAre(1, 1));
  EXPECT_THAT(values(var(x, 0, false, 0)), ElementsAre(2.25, 2.25, 2.25));
  EXPECT_THAT(values(amin(x, 0) + amin(x.to(i32))), ElementsAre(2, 3, 4));
  EXPECT_THAT(values(cumsum(x.flatten())), ElementsAre(1, 3, 6, 10, 15, 21));
  EXPECT_THAT(values(argmax(given(Floats{1, 7, 7, 0, 9, NAN}, {2, 3}))), ElementsAre(1, 2));
  EXPECT_THAT(values(logsumexp(given(Floats{500, 500, -INFINITY, -INFINITY}, {2, 2}), 1)),
              near({500.69315F, -INFINITY}, 1e-4F));
}

TEST_P(Functions, Products) {
  EXPECT_THAT(values(matmul(x, x[0])), ElementsAre(14, 32));
  EXPECT_THAT(values(matmul(x.select(1, 0), x)), ElementsAre(17, 22, 27));
  EXPECT_THAT(values(matmul(x.reshape({2, 1, 1, 3}), x.reshape({2, 3, 1}))),
              ElementsAre(14, 32, 32, 77));
  EXPECT_THAT(values(einsum("ij, k -> kj", x, x[0].slice(0, 0, 2))),
              ElementsAre(5, 7, 9, 10, 14, 18));
  EXPECT_THAT(values(linear(x[0], x, given(Floats{1, 2}))), ElementsAre(15, 34));
}

TEST_P(Functions, JoiningAndCutting) {
  EXPECT_THAT(values(stack({x[0], x[-1]}, -1)), ElementsAre(1, 4, 2, 5, 3, 6));
  EXPECT_THAT(values(pad(split(x, {2, 1}, 1)[1], 1, 1, 1, 9)), ElementsAre(9, 3, 9, 9, 6, 9));
  EXPECT_THAT(values(unfold(x.flatten(), 0, 3, {.stride = 2})), ElementsAre(1, 2, 3, 3, 4, 5));
  EXPECT_THAT(values(unfold(x.flatten(), 0, 2, {.stride = 4, .padding = 1, .dilation = 3})),
              ElementsAre(0, 3, 4, 0));
  EXPECT_THAT(values(unbind(x, 1)[2] * chunk<2>(x)[1].select(1, 0)), ElementsAre(12, 24));
  EXPECT_THAT(values(unfold(x, 0, 2)), ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST_P(Functions, Convolution) {
  const Tensor filters = given(Floats{1, 10, 100, 1000, 0, 1, 0, 0}, {2, 2, 2});
  EXPECT_THAT(values(conv1d(x, filters, given(Floats{0, 0.5}), {.stride = 2, .padding = 1})),
              ElementsAre(4010, 6532, 1.5, 3.5));
}

TEST_P(Functions, BatchNormKeepsStatisticsForEvaluation) {
  const Module norm = Module(g) / "norm";
  EXPECT_THAT(values(norm.batch_norm(x, {.momentum = 0.5})), near({-1, -1, -1, 1, 1, 1}));
  EXPECT_THAT(g.weights()["norm.running_mean"].to_vector(), near({1.25, 1.75, 2.25}));
  EXPECT_THAT(g.weights()["norm.running_var"].to_vector(), near({2.75, 2.75, 2.75}));
  const Tensor evaluated = norm.batch_norm(x[0], {.training = false, .eps = 1.25});
  EXPECT_THAT(eval(evaluated).to_vector(), near({-0.125, 0.125, 0.375}));
}

TEST_P(Functions, Indexing) {
  const Tensor ids = given(Ints{2, 0});
  EXPECT_THAT(values(index_select(x, 1, ids)), ElementsAre(3, 1, 6, 4));
  EXPECT_THAT(values(take_along_axis(x, ids.unsqueeze(1), 1)), ElementsAre(3, 4));
  EXPECT_THAT(values(index_add(x, 1, ids, given(Floats{10, 20}))),
              ElementsAre(21, 2, 13, 24, 5, 16));
  EXPECT_THAT(values(index_copy(x, -1, ids, x.slice(1, 0, 2))), ElementsAre(2, 2, 1, 5, 5, 4));
  EXPECT_THAT(values(one_hot(ids, 3)), ElementsAre(0, 0, 1, 1, 0, 0));
}

TEST_P(Functions, Positions) {
  const Tensor three = given(Ints{3});
  EXPECT_THAT(values(window_mask(three, g.arange(5), 2)), ElementsAre(0, 0, 1, 1, 0));
  const float c = std::cos(3.F), s = std::sin(3.F), slow_c = std::cos(0.3F),
              slow_s = std::sin(0.3F);
  EXPECT_THAT(values(sinusoidal(three, 4, 100)), near({s, c, slow_s, slow_c}));
  EXPECT_THAT(values(rotary(given(Floats{1, 0, 0, 1}, {1, 4}), three, 100)),
              near({c, -slow_s, s, slow_c}));
}

TEST_P(Functions, AttentionIsTheTextbookFormulaWithAMaskForEachHead) {
  const Tensor q = normal("q", {2, 4, 3, 4}), k = normal("k", {2, 2, 5, 4});
  const Tensor mask = normal("mask", {4, 3, 5}) > -1;
  const Tensor repeated = index_select(k, 1, given(Ints{0, 0, 1, 1}));
  const Tensor weights = masked_softmax(matmul(q, repeated.transpose()) / 2, mask);
  EXPECT_THAT(values(scaled_dot_product_attention(q, k, k, {.mask = mask})),
              near(values(matmul(weights, repeated))));
}

TEST_P(Functions, RandomNumbersHaveTheirMomentsAndAreUnrelated) {
  const Shape shape{100, 400};
  const Tensor u = rand(g, shape) - 0.5, v = rand(g, shape) - 0.5, z = randn(g, shape);
  const auto lagged = [&](int axis) { return mean(u.slice(axis, 1, 99) * u.slice(axis, 0, 98)); };
  EXPECT_THAT(values(stack({mean(u), var(u) * 12, mean(u * v) * 12, lagged(0) * 12, lagged(1) * 12,
                            mean(z), var(z)})),
              near({0, 1, 0, 0, 0, 0, 1}, 0.04F));
  EXPECT_THAT(values(mean(one_hot(randint(g, 3, {9000}), 3), 0)), near(Floats(3, 1.F / 3), 0.02F));
  const Tensor drawn = categorical(log(given(Floats{1, 0, 3})).expand({9000, 3}));
  EXPECT_THAT(values(mean(one_hot(drawn, 3), 0)), near({0.25, 0, 0.75}, 0.02F));
}

TEST_P(Functions, RandomNumbersFollowTheSeedAndTheClock) {
  g.set_random_clock(g.counter("clock"));
  Program draw = build({{"u", rand(g, {8})}});
  const auto at = [&](int64_t seed, int64_t clock) {
    g.weights().set(setting::seed, seed);
    g.weights().set("clock", clock);
    return draw().front().to_vector();
  };
  EXPECT_EQ(at(1, 5), at(1, 5));
  EXPECT_NE(at(1, 5), at(2, 4));
  EXPECT_NE(at(1, 5), at(1, 5 + (int64_t{1} << 32)));
  at(1, 4);
  const Floats next = draw().front().to_vector();
  EXPECT_EQ(next, at(1, 5));
}

/// Fits w to 3 from 1, and keeps the same sums in double.
TEST_P(Functions, AdamWIsPyTorchsWithClippingAndDecay) {
  const Tensor w = g.parameter("w", {1, 1}, init::ones());
  const AdamW adam{.lr = 0.1, .weight_decay = 0.2};
  Program step = build(minimize(sum(square(w - 3)), adam, {.clip = 3.8}));
  double value = 1, first = 0, second = 0;
  for (int t = 1; t <= 5; ++t) {
    const double slope = 2 * (value - 3);
    const double gradient = slope * std::min(1.0, 3.8 / (std::abs(slope) + 1e-6));
    first = 0.9 * first + 0.1 * gradient;
    second = 0.999 * second + 0.001 * gradient * gradient;
    value -= 0.1 * (0.2 * value + first / (1 - std::pow(0.9, t)) /
                                      (std::sqrt(second / (1 - std::pow(0.999, t))) + 1e-8));
    EXPECT_NEAR(step()["gradient_norm"].item(), std::abs(slope), 1e-5);
    EXPECT_NEAR(g.weights()["w"].item(), value, 1e-6);
  }
}

TEST_P(Functions, SgdSparesVectorsFromDecayAndFrozenTensorsFromAll) {
  const auto ones = [&](const char* name, const Shape& shape) {
    return g.parameter(name, shape, init::ones());
  };
  const Tensor loss =
      sum(stack({ones("matrix", {1, 1})[0], ones("vector", {1}), ones("frozen", {1})}));
  g.weights().freeze("frozen");
  build(minimize(loss, Sgd{.lr = 0.25, .momentum = 0.5, .weight_decay = 2})).run(2);
  EXPECT_EQ(g.weights()["matrix"].item(), -0.25);
  EXPECT_EQ(g.weights()["vector"].item(), 0.375);
  EXPECT_EQ(g.weights()["frozen"].item(), 1);
}

TEST_P(Functions, AnOptimizerOfOnesOwnFollowsSettingsThatChange) {
  const Optimizer signs{.lr = 10, .change = [](auto& d) { return sign(d.gradient) * d.rate; }};
  const Tensor loss = 7 * g.parameter("w", {}, init::zeros());
  Program step = build(minimize(loss, signs, {.schedule = schedule::step(), .steps = 4}));
  step.run(3);
  EXPECT_FLOAT_EQ(g.weights()["w"].item(), -21);
  g.weights().set(setting::lr, 2.F);
  g.weights().set(setting::steps, int64_t{100});
  EXPECT_EQ(step()["lr"].item(), 2);
}

INSTANTIATE_TEST_SUITE_P(On, Functions, each_backend(), backend_name);

}  // namespace
}  // namespace fg::testing
