#include <cmath>

#include "tests/frontend/on_each_backend.h"

namespace fg::testing {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;

class Routed : public OnEachBackend {
 protected:
  /// Each chosen group's two layers, routed or else computed by all groups and masked.
  Tensor experts(const Tensor& x, const Tensor& choices, int64_t groups, bool routed) const {
    const Tensor up = normal("up", {groups, 18, x.size(-1)}) / 4,
                 bias = normal("bias", {groups, 18});
    const Tensor down = normal("down", {groups, 5, 18}) / 4;
    if (routed) {
      const Routing routing(choices, groups);
      const Tensor hidden = tanh(routing.linear(routing.dispatch(x), up, bias));
      return routing.collect(routing.linear(hidden, down));
    }
    const Tensor all = einsum("ngh,goh->ngo", tanh(einsum("ni,ghi->ngh", x, up) + bias), down);
    return einsum("nkg,ngo->nko", one_hot(choices, groups), all);
  }

  Tensor value_and_gradients(const Tensor& y) const {
    std::vector<Tensor> parts{y.flatten()};
    const Tensor loss = sum(sin(y));
    for (const auto& [name, parameter] : g.trainable())
      parts.push_back(grad(loss, parameter).flatten());
    return cat(parts);
  }
};

TEST_P(Routed, TopKTakesTheEarliestOfEquals) {
  const Tensor x = given(Floats{1, 7, 7, -INFINITY, -INFINITY, 2}, {2, 3});
  const auto [best, places] = topk(x, 3);
  EXPECT_THAT(values(places), ElementsAre(1, 2, 0, 2, 0, 1));
  EXPECT_THAT(values(best), ElementsAre(7, 7, 1, 2, -INFINITY, -INFINITY));
  EXPECT_THAT(values(grad(sum(topk(x, 1, 0).values), x)), ElementsAre(1, 1, 1, 0, 0, 0));
}

TEST_P(Routed, EqualsADenseMaskedReference) {
  struct Case {
    int64_t rows, groups, each;
    double skew;  // toward the first groups
  };
  for (const auto& [rows, groups, each, skew] :
       {Case{1, 4, 2, 0}, {67, 5, 2, 0}, {67, 5, 1, 99}, {9, 40, 3, 0}}) {
    g = Graph();
    const Tensor x = normal("x", {rows, 6});
    const Tensor scores = g.state("scores", f32, {rows, groups}, init::normal());
    const Tensor choices = topk(scores - skew * g.arange(groups), each).indices;
    const Tensor routed = experts(x, choices, groups, true),
                 dense = experts(x, choices, groups, false);
    EXPECT_THAT(values(value_and_gradients(routed)),
                near(values(value_and_gradients(dense)), 2e-4F))
        << rows << " rows, " << groups << " groups";
  }
}

TEST_P(Routed, GroupsThatNobodyChoosesHaveNoGradient) {
  const Tensor y = experts(normal("x", {8, 6}), g.input("choices", i32, {8, 1}), 4, true);
  Program step = build({{"others", grad(sum(y), normal("up", {4, 18, 6})).slice(0, 1, 4)}});
  step.feed("choices", Ints{0, 1, 2, 3, 3, 2, 1, 0});
  EXPECT_NE(step().front().to_vector().back(), 0);
  step.feed("choices", Ints(8, 0));
  EXPECT_THAT(step().front().to_vector(), Each(0));
  step.feed("choices", Ints(8, 4));
  EXPECT_THROW(step(), Error);
}

INSTANTIATE_TEST_SUITE_P(Backend, Routed, each_backend(), backend_name);

}  // namespace
}  // namespace fg::testing
