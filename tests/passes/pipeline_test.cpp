// What the whole pipeline plans, for the fixed machine of `ir::Target`. Nothing here runs.
#include "passes/pipeline.h"

#include <fusegrad/fusegrad.h>
#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <set>

#include "ir/kernel_text.h"
#include "tests/support/random_program.h"

namespace fg::testing {
namespace {

/// The last of the passes that a golden file runs.
std::string subject_of(const std::filesystem::path& file) {
  std::ifstream words(file);
  std::string word;
  while (words >> word && word != "--passes") {
  }
  words >> word;
  return word.substr(word.rfind(',') + 1);
}

TEST(Pipeline, EveryPassHasAGoldenFile) {
  std::set<std::string, std::less<>> subjects;
  for (const auto& entry :
       std::filesystem::directory_iterator(FUSEGRAD_SOURCE_DIR "/tests/golden")) {
    if (entry.path().extension() == ".ir") subjects.insert(subject_of(entry));
  }
  for (const passes::Pass& pass : passes::pipeline()) {
    EXPECT_TRUE(subjects.contains(pass.name)) << "no file in tests/golden ends with " << pass.name;
  }
}

TEST(Pipeline, KernelsPrintAndParseBackAfterEveryPass) {
  const auto round_trip = [](const passes::Pass& pass, const passes::Stage& stage, double) {
    const auto* module = std::get_if<ir::Module>(&stage);
    if (module == nullptr) return;
    const std::string text = ir::to_string(*module);
    EXPECT_TRUE(ir::parse_module(text) == *module) << "after " << pass.name << "\n" << text;
  };
  for (int seed = 0; seed < 64; ++seed) {
    const passes::Settings settings{
        .target = {.threads = 1 + seed % 5}, .fuse = seed % 3 != 0, .choose_threads = false};
    passes::plan(random_program(seed), settings, round_trip);
  }
}

ir::Module planned_training(const Tensor& loss) {
  return passes::plan(loss.graph().lower(minimize(loss, Sgd{})), {.target = {.threads = 2}});
}

int64_t planned_bytes(const ir::Module& module) {
  return module.bytes(ir::Buffer::Space::temporary) +
         module.threads * module.bytes(ir::Buffer::Space::scratch);
}

/// Attention's shares, as a user might write them from the scores and the two positions.
struct Masking {
  const char* name;
  Tensor (*shares)(const Tensor& scores, const Tensor& query, const Tensor& key);
};

Tensor softmax_where(const Tensor& mask, const Tensor& scores) {
  return softmax(where(mask, scores, -HUGE_VAL));
}

const std::vector<Masking> maskings{
    {"causal", [](auto& s, auto& q, auto& k) { return softmax_where(k <= q, s); }},
    {"masked_fill", [](auto& s, auto& q, auto& k) { return softmax(where(k > q, -HUGE_VAL, s)); }},
    {"additive",
     [](auto& s, auto& q, auto& k) { return softmax(s + where(k <= q, 0., -HUGE_VAL)); }},
    {"library", [](auto& s, auto& q, auto& k) { return masked_softmax(s, k <= q); }},
    {"window", [](auto& s, auto& q, auto& k) { return softmax_where(abs(q - k) < 128, s); }},
    {"block_diagonal",
     [](auto& s, auto& q, auto& k) {
       return softmax_where(floor_divide(q, 256) == floor_divide(k, 256), s);
     }},
    {"strided",
     [](auto& s, auto& q, auto& k) {
       return softmax_where((floor_divide(q, 64) - floor_divide(k, 64)) % 4 == 0, s);
     }},
};

class PlainAttention : public ::testing::TestWithParam<Masking> {
 protected:
  static ir::Module planned(int64_t context) {
    constexpr int64_t heads = 4, width = 32;
    const Graph g;
    const Tensor x = g.input("x", f32, {context, heads * width});
    const auto layer = [&](const char* name, const Tensor& input) {
      return linear(input, g.parameter(name, {heads * width, heads * width}, init::zeros()));
    };
    const auto split = [&](const char* name) {
      return layer(name, x).unflatten(1, {heads, width}).transpose(0, 1);
    };
    const Tensor q = split("q"), k = split("k"), v = split("v"), positions = g.arange(context);
    const Tensor scores = matmul(q, k.transpose()) / std::sqrt(width);
    const Tensor shares = GetParam().shares(scores, positions.unsqueeze(1), positions);
    return planned_training(mse_loss(layer("o", matmul(shares, v).transpose(0, 1).flatten(1)), x));
  }
};

TEST_P(PlainAttention, TakesMemoryLinearInTheContext) {
  const int64_t shorter = planned_bytes(planned(4096)), longer = planned_bytes(planned(16384));
  EXPECT_LT(longer, 5 * shorter);
  EXPECT_LT(longer, 200 << 20);  // the scores would take 4 GiB
}

TEST_P(PlainAttention, SkipsBlocksInAllSevenProducts) {
  ir::Module module = planned(4096);
  int skipping = 0, products = 0;
  ir::for_each_nest(module, [&](const ir::Nest& nest) {
    if (nest.contraction() == ir::none) return;
    ++products;
    skipping += std::ranges::any_of(nest.axes, [](auto& axis) { return axis.spans != ir::none; });
  });
  EXPECT_EQ(skipping, 7);
  EXPECT_EQ(products - skipping,
            9);  // four layers, their weights' gradients, and that of the heads
}

INSTANTIATE_TEST_SUITE_P(Mask, PlainAttention, ::testing::ValuesIn(maskings),
                         [](const auto& info) { return info.param.name; });

TEST(Routing, WorkFollowsTheChoicesAndNeedsNoCheck) {
  const auto multiplications = [](int64_t groups) {
    const Graph g;
    const Tensor x = g.parameter("x", {4096, 128}, init::zeros());
    const Routing routing(topk(g.input("scores", f32, {4096, groups}), 2).indices, groups);
    const Tensor weight = g.parameter("w", {groups, 512, 128}, init::zeros());
    const Tensor y = routing.collect(routing.linear(routing.dispatch(x), weight));
    const ir::Graph step = g.lower(minimize(sum(square(y)), Sgd{}));
    int64_t count = 0;
    passes::plan(step, {}, [&](const passes::Pass& pass, const passes::Stage& stage, double) {
      if (pass.name != "in-place") return;
      for (const ir::Kernel& kernel : std::get<ir::Module>(stage).kernels) {
        EXPECT_FALSE(ir::has_check(kernel.body));
        const auto& nest = std::get<ir::Nest>(kernel.body[0]);
        if (nest.contraction() != ir::none) count += nest.points(nest.all_axes());
      }
    });
    return count;
  };
  constexpr int64_t needed = int64_t{3} * 2 * 4096 * 128 * 512;
  EXPECT_LT(multiplications(2), 1.1 * needed);
  EXPECT_LT(multiplications(16), 1.25 * needed);
}

TEST(LargeVocabulary, MemoryDoesNotGrowWithTheLogits) {
  constexpr int64_t classes = 20'000;
  for (const int64_t width : {50, 256, 768}) {
    const auto bytes_for = [&](int64_t batch) {
      const Graph g;
      const Tensor h = tanh(g.parameter("h", {batch, width}, init::zeros()));
      const Tensor logits = linear(h, g.parameter("w", {classes, width}, init::zeros()),
                                   g.parameter("b", {classes}, init::zeros()));
      return planned_bytes(planned_training(cross_entropy(logits, g.input("y", i32, {batch}))));
    };
    const int64_t more_logits = (16384 - 2048) * classes * 4;
    EXPECT_LT(bytes_for(16384) - bytes_for(2048), more_logits / 10) << "width " << width;
  }
}

}  // namespace
}  // namespace fg::testing
