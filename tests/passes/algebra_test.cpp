#include <gtest/gtest.h>

#include <algorithm>

#include "frontend/compare.h"
#include "fusegrad/fusegrad.h"
#include "ir/text.h"
#include "passes/autodiff.h"
#include "passes/fold_gathers.h"
#include "passes/simplify.h"
#include "passes/stack_products.h"

namespace fg::passes {
namespace {

using ir::Op;

class Algebra : public ::testing::Test {
 protected:
  /// After the graph passes, which must keep the meaning.
  ir::Graph rewritten(const Outputs& outputs) const {
    const ir::Graph before = g.lower(outputs);
    ir::Graph after = simplify(autodiff(fold_gathers(stack_products(before))));
    EXPECT_EQ(compare_with_interpreter(before, after, {.device = Device::interpreter},
                                       {.difference_budget = 0}),
              std::nullopt);
    return after;
  }

  /// The ops that remain other than leaves, in order, each with its shape.
  std::string ops(const Tensor& y) const {
    std::string text;
    for (const ir::Node& node : rewritten({{"y", y}}).nodes) {
      if (node.operands.empty()) continue;
      text += fmt::format("{}{}{}", text.empty() ? "" : " ", ir::info(node.op).name,
                          ir::to_string(node.type.shape));
    }
    return text;
  }

  static int64_t count(const ir::Graph& graph, Op op, const Shape& shape) {
    return std::ranges::count_if(graph.nodes, [&](const ir::Node& node) {
      return node.op == op && node.type.shape == shape;
    });
  }

  Graph g;
  Tensor x = g.input("x", f32, {4, 6});
  Tensor row = g.input("row", f32, {6});
};

TEST_F(Algebra, DropsWhatChangesNothing) {
  EXPECT_EQ(ops(-(-(1 * x + 0)).detach() / 1), "");
  EXPECT_EQ(ops(x.transpose().transpose().reshape({24}).reshape({4, 6})), "");
  EXPECT_EQ(ops(where(g.ones({}) > 0, x, row)), "");
  EXPECT_EQ(ops(sum(exp(g.zeros({3, 3}).transpose()) * 2)), "");
  EXPECT_EQ(ops(cat({x, tanh(x)}).slice(0, 0, 4)), "");
  EXPECT_EQ(ops(tanh(x) + -tanh(x)), "tanh[4, 6] sub[4, 6]");
}

TEST_F(Algebra, KeepsNaNInfinityAndRounding) {
  EXPECT_EQ(ops(x * 0), "mul[4, 6]");
  EXPECT_EQ(ops(log(exp(x))), "exp[4, 6] log[4, 6]");
  EXPECT_EQ(ops(x / 3), "div[4, 6]");
  EXPECT_EQ(ops(x / 4), "mul[4, 6]");
}

TEST_F(Algebra, KeepsACheckThatFails) {
  EXPECT_EQ(ops(check_ids(g.full({}, 2, i32), 3)), "");
  EXPECT_EQ(ops(check_ids(g.full({}, 3, i32), 3)), "check[]");
}

TEST_F(Algebra, ComputesBeforeBroadcasting) {
  EXPECT_EQ(ops(exp(row.expand({4, 6}).transpose())), "reshape[6, 1] exp[6, 1] broadcast[6, 4]");
  EXPECT_EQ(ops(exp(g.input("s", f32, {}).expand({4, 6}).reshape({24}))),
            "exp[] reshape[1] broadcast[24]");
  EXPECT_EQ(ops(row.expand({4, 6}).reshape({3, 8})), "reshape[1, 6] broadcast[4, 6] reshape[3, 8]");
}

TEST_F(Algebra, FoldsPermutesIntoProducts) {
  const Tensor w = g.input("w", f32, {5, 6});
  EXPECT_EQ(ops(matmul(x, w.transpose()).transpose()), "contract[5, 4]");
  EXPECT_EQ(ops(linear(x, w) + matmul(x, w.transpose())), "contract[4, 5] add[4, 5]");
  EXPECT_EQ(ops(einsum("ij,ij->ij", x, x)), "mul[4, 6]");
}

TEST_F(Algebra, JoinsTheGradientsOfSlices) {
  const auto parts = chunk(x, 3, 1);
  const ir::Graph graph = rewritten({{"dx", grad(sum(parts[0] * parts[1] * parts[2]), x)}});
  EXPECT_EQ(count(graph, Op::concat, {4, 6}), 1);
  EXPECT_EQ(count(graph, Op::add, {4, 6}), 0);
  const Tensor overlapping = sum(x.slice(1, 0, 4) * x.slice(1, 2, 6));
  EXPECT_EQ(ops(grad(overlapping, x)),
            "slice[4, 2] slice[4, 2] slice[4, 2] add[4, 2] concat[4, 6]");
}

TEST_F(Algebra, TrimsAConcatInsteadOfSlicingIt) {
  EXPECT_EQ(ops(pad(x, 1, 2, 2).slice(1, 3, 9)), "slice[4, 5] concat[4, 6]");
}

TEST_F(Algebra, ContractsBeforeBroadcasting) {
  const Tensor rows = row.expand({4, 6});
  EXPECT_EQ(count(rewritten({{"y", linear(rows, x)}}), Op::contract, {1, 4}), 1);
  EXPECT_EQ(ops(einsum("ij,ij->i", x, rows)), "contract[4]");
  EXPECT_EQ(count(rewritten({{"y", einsum("ij,ik->jk", rows, x)}}), Op::contract, {6, 6}), 0);
}

TEST_F(Algebra, TakesProductsOutOfARecurrence) {
  const Tensor u = g.input("u", f32, {6, 3}), w = g.input("w", f32, {6, 6});
  const std::vector<Tensor> steps = unbind(g.input("series", f32, {4, 5, 3}), 1);
  Tensor h = x;
  for (const Tensor& step : steps) h = tanh(matmul(step, u.transpose()) + linear(h, w));
  const Tensor y = sum(h);
  const ir::Graph graph = rewritten({{"u", grad(y, u)}, {"w", grad(y, w)}});
  EXPECT_EQ(count(graph, Op::contract, {5, 4, 6}), 1);
  EXPECT_EQ(count(graph, Op::contract, u.shape()), 1);
  EXPECT_EQ(count(graph, Op::contract, w.shape()), 1);
  EXPECT_EQ(count(rewritten({{"step", grad(y, steps[2])}}), Op::contract, {5, 4, 6}), 1);
}

TEST_F(Algebra, StacksProductsThatFeedEachOtherInBothOrders) {
  const Tensor v = g.input("v", f32, {6, 6}), w = g.input("w", f32, {6, 6});
  std::vector<Tensor> results;
  results.reserve(8);
  for (int i = 0; i < 8; ++i) {
    results.push_back(linear(linear(sin(x + i), i % 2 == 0 ? v : w), i % 2 == 0 ? w : v));
  }
  EXPECT_EQ(count(rewritten({{"y", cat(results)}}), Op::contract, {4, 4, 6}), 4);
}

TEST_F(Algebra, UpdatesOnlyTheRowsThatWereUsed) {
  const Tensor table = g.parameter("table", {50, 6}, init::normal());
  const Tensor loss = sum(table[g.input("a", i32, {4})] * table[g.input("b", i32, {4})]);
  for (const ir::Node& node : rewritten(minimize(loss, Sgd{})).nodes) {
    EXPECT_TRUE(node.type != table.type() || node.op == Op::state || node.op == Op::scatter_add);
  }
}

TEST_F(Algebra, MultipliesASmallTableBeforeGathering) {
  const Tensor table = g.input("table", f32, {5, 32}), w = g.input("w", f32, {7, 96});
  const Tensor rows = table[g.input("ids", i32, {200, 3})];
  const Tensor y = sum(tanh(linear(rows.flatten(1), w)));
  const ir::Graph folded = rewritten({{"table", grad(y, table)}, {"w", grad(y, w)}});
  EXPECT_EQ(count(folded, Op::gather, {200, 7}), 3);
  EXPECT_EQ(count(folded, Op::contract, {200, 96}), 0);
  EXPECT_EQ(count(rewritten({{"rows", grad(y, rows)}}), Op::contract, {200, 7}), 1);

  const Tensor few = linear(table[g.input("few", i32, {2, 3})].flatten(1), w);
  EXPECT_EQ(count(rewritten({{"y", few}}), Op::contract, {2, 7}), 1);
}

TEST_F(Algebra, FoldsGathersOnEitherSideOfAnyProduct) {
  const Tensor rows = g.input("table", f32, {3, 4, 8})[g.input("ids", i32, {10, 20, 2})];
  const Tensor y = einsum("pkq,abk->qbpa", g.input("w", f32, {2, 64, 3}), rows.flatten(2));
  EXPECT_EQ(count(rewritten({{"y", y}}), Op::gather, {10, 20, 2, 3}), 2);
}

TEST_F(Algebra, TakesVeryLongChains) {
  const Tensor series = g.input("series", f32, {6000, 2});
  Tensor state = g.zeros({2});
  for (int t = 0; t < 6000; ++t) state = tanh(state * 0.5 + series[t]);
  EXPECT_EQ(count(simplify(autodiff(g.lower({{"y", grad(sum(state), series)}}))), Op::concat,
                  series.shape()),
            1);
}

}  // namespace
}  // namespace fg::passes
