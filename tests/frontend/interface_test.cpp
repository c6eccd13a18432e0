// Errors, weights and programs, as a user meets them.
#include <fusegrad/fusegrad.h>

#include <sstream>

#include "frontend/compare.h"
#include "tests/fails_with.h"

namespace fg::testing {
namespace {

class Interface : public ::testing::Test {
 protected:
  /// The mistake and this call must share a line.
  static void expect_error(const std::function<void()>& mistake, const std::string& cause,
                           Where where = Where::current()) {
    EXPECT_THAT(mistake,
                fails_with(fmt::format("{}:{}: ", where.file_name(), where.line()), cause));
  }

  Graph g;
  Tensor x = g.input("x", f32, {2, 3});
  Tensor w = g.parameter("w", {4, 5}, init::normal());
  Tensor ids = g.input("ids", i32, {7});
};

TEST_F(Interface, ShapeErrorsNameTheUsersLineAndBothShapes) {
  expect_error([&] { x + w; }, "[2, 3] and [4, 5]");
  expect_error([&] { matmul(x, w); }, "[2, 3] and [4, 5]");
  expect_error([&] { linear(x, x, w); }, "[2, 2] and [4, 5]");
  expect_error([&] { layer_norm(x, w); }, "[2, 3] and [4, 5]");
  expect_error([&] { cat({x, w}); }, "f32[2, 3], f32[4, 5]");
  expect_error([&] { cross_entropy(x, ids); }, "[2, 3] do not suit targets of [7]");
  expect_error([&] { mse_loss(x, x[0]); }, "[2, 3] and [3]");
  expect_error([&] { x.reshape({4, -1}); }, "f32[2, 3] cannot become [4, -1]");
  expect_error([&] { x.expand({3}); }, "f32[2, 3]) to f32[3]");
  expect_error([&] { g.update(w, x); }, "f32[4, 5], but its next value is f32[2, 3]");
  expect_error([&] { g.parameter("w", {5}, {}); }, "f32[4, 5] in the weights, not f32[5]");
}

TEST_F(Interface, OtherMistakesNameTheUsersLineToo) {
  expect_error([&] { softmax(x, 2); }, "no axis 2");
  expect_error([&] { sum(x, {1, -1}); }, "named twice");
  expect_error([&] { x.permute({0, 0}); }, "once");
  expect_error([&] { x.slice(1, 2, 9); }, "from 2 up to 9");
  expect_error([&] { x[2]; }, "no position 2");
  expect_error([&] { x.squeeze(0); }, "numbers of elements differ");
  expect_error([&] { chunk(x, 2, 1); }, "no 2 equal parts");
  expect_error([&] { pad(x, 0, -1, 0); }, "below one");
  expect_error([&] { unfold(x, 1, 2, {.dilation = 3}); }, "no windows of 2");
  expect_error([&] { conv1d(x, w); }, "does not suit");
  expect_error([&] { (Module(g) / "norm").batch_norm(x[0]); }, "only one row");
  expect_error([&] { w[x]; }, "ids must be integers");
  expect_error([&] { where(x, 1, 0); }, "not bool");
  expect_error([&] { ids + 5'000'000'000; }, "does not fit i32");
  expect_error([&] { einsum("ij,jk", x, x); }, "not of the form");
  expect_error([&] { grad(x, w); }, "only a scalar");
  expect_error([&] { dropout(x, 1); }, "not in [0, 1)");
  expect_error([&] { tanh(Tensor()); }, "undefined");
  expect_error([&] { g.input("empty", f32, {0}); }, "below one");
  expect_error([&] { g.update(x, x); }, "only a state");
  expect_error([&] { x + Graph().ones({}); }, "another graph");
  expect_error([&] { eval(x); }, "\"x\" was not given");
  expect_error([&] { minimize(w, Sgd{}); }, "not a scalar");
  expect_error([&] { minimize(sum(w), Sgd{.lr = -1}); }, "not negative");
}

TEST_F(Interface, AScheduleNeedsItsLength) {
  expect_error([&] { minimize(sum(w), Sgd{}, {schedule::cosine()}); }, "number of steps");
}

TEST_F(Interface, ProgramsCheckWhatTheyAreGiven) {
  Program program = compile(sum(x));
  const std::vector<float> six(6, 2);
  EXPECT_THAT([&] { program(); }, fails_with("\"x\" was not given"));
  EXPECT_THAT([&] { program({{"y", six}}); }, fails_with("no input \"y\""));
  EXPECT_THAT([&] { program({{"x", 1.F}}); }, fails_with("f32[2, 3]", "1 elements"));
  EXPECT_THAT([&] { program({{"x", std::vector<int>(6)}}); }, fails_with("f32[2, 3]", "i32"));
  const float total = program({{"x", six}, {"ids", std::vector<int>(7)}});
  EXPECT_EQ(total, 12);
  EXPECT_THAT([&] { program()["loss"]; }, fails_with("no output \"loss\""));
  EXPECT_THAT([&] { program().front().item<int>(); }, fails_with("f32[] was read as i32"));
}

TEST_F(Interface, ProgramsShareWeightsAndOutliveTheirGraphs) {
  const Weights weights;
  const auto loss = [&] { return square(Graph(weights).parameter("w", {}, init::ones()) - 3); };
  Program train = compile(minimize(loss(), Sgd{.lr = 0.25})), evaluate = compile(loss());
  EXPECT_EQ(static_cast<float>(evaluate()), 4);
  train.run(2);
  EXPECT_EQ(static_cast<float>(evaluate()), 0.25);
  EXPECT_THAT(weights.names(Role::parameter), ::testing::ElementsAre("w"));
  EXPECT_EQ(weights.parameter_count(), 1);
}

TEST_F(Interface, InitialValuesDependOnTheSeedAndTheNameAlone) {
  const auto drawn = [](int64_t seed, const char* name) {
    return Weights(seed).declare(name, {f32, {4, 5}}, Role::parameter, init::normal()).to_vector();
  };
  EXPECT_EQ(drawn(0, "w"), g.weights()["w"].to_vector());
  EXPECT_NE(drawn(0, "w"), drawn(1, "w"));
  EXPECT_NE(drawn(0, "w"), drawn(0, "v"));
  EXPECT_NEAR(eval(var(g.parameter("k", {100, 401}, init::kaiming(2)))).item(), 0.04, 0.002);
}

TEST_F(Interface, PrintingEvaluatesWithoutUpdating) {
  const Tensor count = g.counter("count");
  std::ostringstream text;
  text << count << ' ' << count << ' ' << g.arange(4).reshape({2, 2}) / 2 << ' ' << g.arange(2000);
  EXPECT_EQ(text.str(),
            "i64[] 0 i64[] 0 f32[2, 2]\n[[0, 0.5],\n [1, 1.5]] "
            "i32[2000] [0, 1, 2, ..., 1997, 1998, 1999]");
}

TEST_F(Interface, ComparingFindsADifference) {
  const ir::Graph graph = g.lower({{"y", x * 2}});
  EXPECT_EQ(compare_with_interpreter(graph, g.lower({{"y", x + x}}), {}), std::nullopt);
  EXPECT_THAT(compare_with_interpreter(graph, g.lower({{"y", x * 2.01}}), {}),
              ::testing::Optional(::testing::HasSubstr("output \"y\"")));
  EXPECT_THAT(compare_with_interpreter(graph, g.lower({{"y", w}}), {}),
              ::testing::Optional(::testing::HasSubstr("differ")));
}

}  // namespace
}  // namespace fg::testing
