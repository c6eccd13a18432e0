#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "frontend/compare.h"
#include "ir/text.h"
#include "ir/verify.h"
#include "passes/autodiff.h"
#include "passes/fold_gathers.h"
#include "passes/simplify.h"
#include "passes/stack_products.h"
#include "tests/support/random_program.h"
#include "tests/support/shrink.h"

namespace fg::passes {
namespace {

using testing::random_program;
using Transform = ir::Graph (*)(const ir::Graph&);

void expect_same_meaning(Transform transform, int seeds, const testing::RandomProgramOptions& kind,
                         double difference_budget = 0) {
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    const auto difference = [&](const ir::Graph& graph) {
      const ir::Graph transformed = transform(graph);
      ir::verify(transformed);
      return compare_with_interpreter(graph, transformed, {.device = Device::interpreter},
                                      {seed, 1, 1e-5, difference_budget});
    };
    const ir::Graph graph = random_program(seed, kind);
    const auto fails = [&](const ir::Graph& g) { return difference(g).has_value(); };
    ASSERT_EQ(difference(graph), std::nullopt) << "seed " << seed << "\n"
                                               << ir::to_string(testing::shrink(graph, fails));
  }
}

TEST(RandomPrograms, KeepTheirMeaningThroughTheGraphPasses) {
  const Transform all = [](const ir::Graph& g) {
    return simplify(autodiff(fold_gathers(stack_products(g))));
  };
  expect_same_meaning(all, 600, {.elements = 300});
}

TEST(RandomPrograms, KeepTheirGradientsWhenSimplifiedFirst) {
  expect_same_meaning(simplify, 600, {.elements = 60, .gradients = true});
}

TEST(RandomPrograms, HaveTheGradientsThatDifferencesGive) {
  expect_same_meaning(autodiff, 300, {.elements = 24, .gradients = true}, 1e7);
}

TEST(RandomPrograms, UseEveryOpAndSurviveTheTextForm) {
  std::set<ir::Op> seen;
  for (uint64_t seed = 0; seed < 1000; ++seed) {
    const ir::Graph graph = random_program(seed, {.elements = 100});
    for (const ir::Node& node : graph.nodes) seen.insert(node.op);
    if (seed % 10 != 0) continue;
    ASSERT_EQ(ir::parse_graph(ir::to_string(graph)).nodes, graph.nodes);
  }
  EXPECT_EQ(seen.size(), static_cast<size_t>(ir::Op::grad) + 1);
}

TEST(Shrinking, LeavesLittleButTheCause) {
  const auto fails = [](const ir::Graph& graph) {
    return std::ranges::count(graph.nodes, ir::Op::contract, &ir::Node::op) > 0;
  };
  uint64_t seed = 0;
  while (random_program(seed).size() < 100 || !fails(random_program(seed))) ++seed;
  EXPECT_LE(testing::shrink(random_program(seed), fails).size(), 3);
}

}  // namespace
}  // namespace fg::passes
