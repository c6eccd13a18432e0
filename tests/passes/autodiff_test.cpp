#include "passes/autodiff.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <map>

#include "frontend/compare.h"
#include "fusegrad/fusegrad.h"
#include "ir/text.h"

namespace fg::passes {
namespace {

using ir::Op;

void expect_gradients_of_differences(const Graph& g, const Outputs& outputs) {
  const ir::Graph graph = g.lower(outputs);
  const CompareOptions how{.steps = 1, .tolerance = 1e-5, .difference_budget = 1e12};
  EXPECT_EQ(compare_with_interpreter(graph, graph, {.device = Device::interpreter}, how),
            std::nullopt)
      << ir::to_string(graph);
}

/// A scalar that weighs each element of `y` differently.
Tensor weighed(const Tensor& y, const std::string& name = "weights") {
  return sum(y * y.graph().input(name, f32, y.shape()));
}

using Use = Tensor (*)(const Tensor& a, const Tensor& b);

/// Four ids into three rows, so that one repeats.
Tensor repeating_ids(const Tensor& x) { return x.graph().input("ids", i32, {4}); }

/// A use of each op that gives floats, on two f32[3, 4].
const std::map<Op, Use> uses_of_ops{
    {Op::neg, [](auto& a, auto&) { return -a; }},
    {Op::abs, [](auto& a, auto&) { return abs(a); }},
    {Op::exp, [](auto& a, auto&) { return exp(a); }},
    {Op::log, [](auto& a, auto&) { return log(a + 2); }},
    {Op::sqrt, [](auto& a, auto&) { return sqrt(a + 2); }},
    {Op::tanh, [](auto& a, auto&) { return tanh(a); }},
    {Op::erf, [](auto& a, auto&) { return erf(a); }},
    {Op::sin, [](auto& a, auto&) { return sin(a); }},
    {Op::cos, [](auto& a, auto&) { return cos(a); }},
    {Op::floor, [](auto& a, auto& b) { return floor(a * 3) * b; }},
    {Op::cast, [](auto& a, auto& b) { return (a * 3).to(i32) * b; }},
    {Op::add, [](auto& a, auto& b) { return a + b; }},
    {Op::sub, [](auto& a, auto& b) { return a - b; }},
    {Op::mul, [](auto& a, auto& b) { return a * b * a; }},
    {Op::div, [](auto& a, auto& b) { return a / (b + 2); }},
    {Op::max, [](auto& a, auto& b) { return maximum(maximum(a, a), b); }},
    {Op::min, [](auto& a, auto& b) { return minimum(a, b); }},
    {Op::select, [](auto& a, auto& b) { return where(a < b, a, b * b); }},
    {Op::reshape, [](auto& a, auto&) { return a.reshape({2, 6}); }},
    {Op::permute, [](auto& a, auto&) { return a.reshape({3, 2, 2}).permute({1, 2, 0}); }},
    {Op::broadcast, [](auto& a, auto&) { return a.unsqueeze(1).expand({2, 3, 5, 4}); }},
    {Op::slice, [](auto& a, auto&) { return a.slice(1, 1, 3); }},
    {Op::window, [](auto& a, auto&) { return unfold(a, 1, 3, {.stride = 2, .padding = 2}); }},
    {Op::concat, [](auto& a, auto& b) { return cat({a, b.slice(1, 0, 1), a}, 1); }},
    {Op::reduce_sum, [](auto& a, auto&) { return sum(a, 0); }},
    {Op::reduce_max, [](auto& a, auto&) { return amax(cat({a, a}, 1), 1); }},
    {Op::contract,
     [](auto& a, auto& b) { return einsum("ij,ik->kj", a, einsum("ij,ij->ij", a, b)); }},
    {Op::gather, [](auto& a, auto&) { return a[repeating_ids(a)]; }},
    {Op::scatter_add,
     [](auto& a, auto& b) {
       return index_add(a, 0, repeating_ids(a), b.flatten().slice(0, 0, 4));
     }},
    {Op::scatter_set,
     [](auto& a, auto& b) {
       return index_copy(a, 0, repeating_ids(a), cat({b, a.slice(0, 0, 1)}));
     }},
    {Op::stop_gradient, [](auto& a, auto& b) { return (a * b).detach() * a; }},
    {Op::grad, [](auto& a, auto& b) { return grad(sum(tanh(a * b) * a), a); }}};

TEST(Autodiff, MatchesDifferencesForEveryOp) {
  for (int i = 0; i <= static_cast<int>(Op::grad); ++i) {
    const ir::OpInfo& op = ir::info(static_cast<Op>(i));
    if (op.kind == ir::OpKind::leaf || ir::is_comparison(op.op) ||
        op.domain == ir::Domain::integer || op.domain == ir::Domain::bits) {
      continue;
    }
    SCOPED_TRACE(op.name);
    ASSERT_TRUE(uses_of_ops.contains(op.op)) << "a new op needs a row above";
    const Graph g;
    const Tensor a = g.input("a", f32, {3, 4}), b = g.input("b", f32, {3, 4});
    const Tensor y = weighed(uses_of_ops.at(op.op)(a, b));
    const Outputs outputs{{"da", grad(y, a)}, {"db", grad(y, b)}};
    EXPECT_THAT(g.lower(outputs).nodes,
                ::testing::Contains(::testing::Field(&ir::Node::op, op.op)));
    expect_gradients_of_differences(g, outputs);
  }
}

TEST(Autodiff, ReachesIntermediateUnrelatedAndLaterTensors) {
  const Graph g;
  const Tensor x = g.input("x", f32, {5}), hidden = tanh(x), y = weighed(hidden * x);
  expect_gradients_of_differences(g, {{"x", grad(y, x)},
                                      {"hidden", grad(y, hidden)},
                                      {"itself", grad(y, y)},
                                      {"later", grad(y, y * 2)}});
}

TEST(Autodiff, TellsApartGradientsThatShareAValue) {
  const Graph g;
  const Tensor a = g.input("a", f32, {3}), b = g.input("b", f32, {3}), y = weighed(exp(a + b));
  const Tensor da = grad(y, a), db = grad(y, b);
  expect_gradients_of_differences(g, {{"second", grad(sum(da * 2 + db), da)}});
}

TEST(Autodiff, SweepsOnceAndTakesAStatesGradientLast) {
  const Graph g;
  const Tensor w = g.parameter("w", {3, 2}, init::zeros()), x = g.input("x", f32, {3, 5});
  const Tensor y = sum(tanh(matmul(w.transpose(), x)));
  std::vector<Shape> products;
  for (const ir::Node& node : autodiff(g.lower({{"w", grad(y, w)}, {"x", grad(y, x)}})).nodes) {
    if (node.op == Op::contract) products.push_back(node.type.shape);
  }
  EXPECT_THAT(products, ::testing::ElementsAre(Shape{2, 5}, Shape{3, 5}, Shape{2, 3}));
}

}  // namespace
}  // namespace fg::passes
