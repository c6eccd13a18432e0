// A step that is split among ranks must compute what the whole step does, on every rank.
#include <fusegrad/fusegrad.h>
#include <gmock/gmock.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <random>

#include "frontend/compare.h"
#include "ir/builder.h"
#include "ir/text.h"
#include "passes/pipeline.h"
#include "tests/distributed/thread_ranks.h"
#include "tests/fails_with.h"
#include "tests/support/random_program.h"

namespace fg::testing {
namespace {

/// Stands in for one process, so that the interpreter can be held against it.
class SplitStep : public runtime::Executable {
 public:
  SplitStep(const ir::Graph& graph, runtime::Bindings bindings, CompileOptions options, int count)
      : bindings_(std::move(bindings)) {
    for (const auto& ranks : ThreadRanks::make(count)) {
      options.ranks = ranks;
      programs_.emplace_back(graph, Weights(), options);
    }
  }

  std::optional<runtime::IndexFault> run(int64_t steps) override {
    std::atomic<size_t> refusals = 0;
    on_each_rank(static_cast<int>(programs_.size()), [&](int rank) {
      Program& program = programs_[rank];
      take_tensors(program);
      try {
        program.run(steps);
      } catch (const Error&) {
        ++refusals;
      }
      program.weights().collect();
    });
    EXPECT_THAT(refusals.load(), ::testing::AnyOf(0, programs_.size()));
    for (const auto& [name, memory] : bindings_.states) {
      hand_back(memory, [&name = name](Program& program) { return program.weights()[name]; });
    }
    if (refusals > 0) return runtime::IndexFault{};
    for (const auto& [name, memory] : bindings_.outputs) {
      hand_back(memory, [&name = name](Program& program) { return program.results()[name]; });
    }
    return std::nullopt;
  }

  std::vector<double> profile(int64_t /*steps*/) override { return {}; }

 private:
  void take_tensors(Program& program) const {
    for (const ir::Node& node : program.graph().nodes) {
      if (node.op == ir::Op::input) {
        program.feed(node.text, Array(node.type, bindings_.inputs.at(node.text)));
      } else if (node.op == ir::Op::state) {
        program.weights().set(node.text, Array(node.type, bindings_.states.at(node.text)));
      }
    }
  }

  /// The last rank is the likeliest to have had no share.
  void hand_back(const runtime::Memory& memory, const std::function<Array(Program&)>& tensor) {
    const Array last = tensor(programs_.back());
    for (Program& program : programs_) {
      EXPECT_TRUE(std::ranges::equal(tensor(program).bytes(), last.bytes())) << "ranks differ";
    }
    std::ranges::copy(last.bytes(), memory.data());
  }

  runtime::Bindings bindings_;
  std::vector<Program> programs_;
};

std::optional<std::string> split_difference(const ir::Graph& graph, const CompileOptions& options,
                                            int ranks, uint64_t seed = 0) {
  const auto bind = [&](const runtime::Bindings& bindings) {
    return std::make_unique<SplitStep>(graph, bindings, options, ranks);
  };
  return compare_with_interpreter(graph, bind, {.seed = seed, .difference_budget = 0});
}

/// Gives a random program an axis to split, at some node that is early enough to matter.
ir::Graph with_split_axis(const ir::Graph& graph, Parallel parallel, std::mt19937_64& random) {
  const ir::NodeId from = static_cast<ir::NodeId>(random() % (1 + graph.size() / 3));
  std::optional<ir::NodeId> chosen;
  ir::Builder b;
  ir::Graph result = ir::rebuild(graph, b, [&](ir::NodeId old, ir::Node node) {
    const ir::NodeId id = b.add(std::move(node));
    const Shape& shape = b.shape(id);
    if (chosen || shape.empty() || shape[0] == 1) return id;
    if (parallel == Parallel::parameters) {
      if (b[id].op == ir::Op::state && b.type(id).dtype == f32) {
        chosen = b.reduce(ir::Op::reduce_max, id, {0});
      }
      return id;
    }
    if (old < from || ir::is_named_leaf(b[id].op)) return id;
    return *(chosen = b.apply(ir::Op::batch, {id}));
  });
  if (!chosen) return {};
  if (parallel == Parallel::parameters) {
    result.outputs.insert(result.outputs.begin(), {"peak", *chosen});
  } else {
    result.outputs.push_back({"batch", *chosen});
  }
  return result;
}

TEST(SplitSteps, EqualTheInterpreterOnRandomPrograms) {
  const char* wanted = std::getenv("FUSEGRAD_SEEDS");
  const int seeds = wanted != nullptr ? std::stoi(wanted) : 48;
  int compared = 0;
  for (int seed = 0; seed < seeds; ++seed) {
    std::mt19937_64 random(seed);
    const CompileOptions options{.fusion = seed % 5 != 0,
                                 .threads = seed % 7 == 0 ? 2 : 1,
                                 .parallel = seed % 3 == 0 ? Parallel::parameters : Parallel::data};
    const ir::Graph graph =
        with_split_axis(random_program(seed, {.elements = 200}), options.parallel, random);
    if (graph.nodes.empty()) continue;
    const int ranks = 2 + static_cast<int>(random() % 3);
    ASSERT_EQ(split_difference(graph, options, ranks, seed), std::nullopt)
        << "seed " << seed << " on " << ranks << " ranks\n"
        << ir::to_string(graph);
    ++compared;
  }
  EXPECT_GT(compared, seeds / 2);
}

struct Classifier {
  int64_t batch = 5, classes = 7, width = 4;
  bool is_tied = false;  // the output layer is the embedding

  Outputs trace(const Graph& g, const Optimizer& optimizer = Sgd{.lr = 0.1}) const {
    const Tensor ids = g.input("ids", i32, {batch}), targets = g.input("targets", i32, {batch});
    const Tensor table = g.parameter("table", {classes, width}, init::normal());
    const Tensor output = is_tied ? table : g.parameter("output", {classes, width}, init::normal());
    const Tensor hidden = dropout(tanh(table[ids]), 0.25);
    return minimize(cross_entropy(linear(hidden, output), targets), optimizer, {.clip = 0.5});
  }

  ir::Graph graph(const Optimizer& optimizer = Sgd{.lr = 0.1}) const {
    const Graph g;
    return g.lower(trace(g, optimizer));
  }

  /// The elements of each collective of the first of two ranks.
  std::vector<int64_t> messages(Parallel parallel) const {
    const ir::Module module = passes::plan(graph(), {.partition = {parallel, 0, 2}});
    std::vector<int64_t> sizes;
    for (const ir::Kernel& kernel : module.kernels) {
      const ir::Collective* collective = as_collective(kernel);
      if (collective) sizes.push_back(module.buffers[collective->buffer].type.elements());
    }
    return sizes;
  }
};

TEST(SplitSteps, TrainAlikeWithUnevenAndEmptyShares) {
  for (const Parallel parallel : {Parallel::data, Parallel::parameters}) {
    for (const Classifier model : {Classifier{}, Classifier{.is_tied = true},
                                   Classifier{.batch = 2, .classes = 2, .is_tied = true}}) {
      const ir::Graph graph = model.graph(Sgd{.lr = 0.1, .momentum = 0.9});
      EXPECT_EQ(split_difference(graph, {.threads = 1, .parallel = parallel}, 3), std::nullopt);
    }
  }
}

TEST(SplitSteps, SendGradientsInOneMessageWithEmbeddingsAsRowsIfThatIsSmaller) {
  constexpr int64_t loss = 1;
  EXPECT_THAT(Classifier({8, 1000, 16}).messages(Parallel::data),
              ::testing::ElementsAre(loss + 1000 * 16 + 8 * 16));
  EXPECT_THAT(Classifier({100, 10, 16}).messages(Parallel::data),
              ::testing::ElementsAre(loss + 10 * 16 + 10 * 16));
}

TEST(SplitSteps, SendNothingOfTheVocabularysSizeWhenSplitByParameters) {
  for (const bool is_tied : {false, true}) {
    const std::vector<int64_t> small =
        Classifier{8, 100, 16, is_tied}.messages(Parallel::parameters);
    EXPECT_EQ(Classifier({8, 100'000, 16, is_tied}).messages(Parallel::parameters), small);
    EXPECT_LE(std::reduce(small.begin(), small.end()), 2 * 8 * 16 + 3 * 8 + 1);
  }
}

double resident_share(const Array& array) {
  const size_t page = sysconf(_SC_PAGESIZE);
  std::vector<unsigned char> pages(array.bytes().size() / page);
  EXPECT_EQ(mincore(array.bytes().data(), pages.size() * page, pages.data()), 0);
  return 1.0 * std::ranges::count(pages, 1) / pages.size();
}

TEST(SplitSteps, HoldOnlyTheirOwnRowsUntilAnotherProgramNeedsThemAll) {
  const auto ranks = ThreadRanks::make(4);
  std::vector<float> totals(4);
  on_each_rank(4, [&](int rank) {
    const Graph g;
    Program step = compile(Classifier{2, 1 << 16, 64}.trace(g, AdamW{}),
                           {.threads = 1, .parallel = Parallel::parameters, .ranks = ranks[rank]});
    const std::vector<int32_t> ids{3, 16'000};
    step({{"ids", ids}, {"targets", ids}});
    // The margin is for one huge page.
    for (const char* name : {"output", "optimizer.exp_avg.output", "optimizer.exp_avg_sq.output"}) {
      EXPECT_NEAR(resident_share(g.weights()[name]), 0.25, 0.13) << name;
    }
    totals[rank] = eval(mean(square(Graph(g.weights()).stored("output")))).item();
  });
  EXPECT_THAT(totals, ::testing::Each(::testing::FloatNear(1, 0.02)));
}

TEST(SplitSteps, AllRefuseAnIdThatOnlyOneRankWouldUse) {
  const auto ranks = ThreadRanks::make(2);
  on_each_rank(2, [&](int rank) {
    const Graph g;
    Program step = compile(Classifier{.batch = 2}.trace(g),
                           {.threads = 1, .parallel = Parallel::data, .ranks = ranks[rank]});
    const std::vector<float> before = g.weights()["table"].to_vector();
    const std::vector<int32_t> good{0, 1}, bad{0, 7};
    EXPECT_THAT([&] { step({{"ids", bad}, {"targets", good}}); }, fails_with("the id 7"));
    EXPECT_EQ(g.weights()["table"].to_vector(), before);
  });
}

TEST(SplitSteps, AreRefusedWithoutAnAxisToSplit) {
  const Graph g;
  const Tensor total = sum(g.parameter("w", {4}, init::ones()));
  const auto split = [&](Parallel parallel) {
    return [=] { compile(total, {.parallel = parallel, .ranks = ThreadRanks::make(2)[0]}); };
  };
  EXPECT_THAT(split(Parallel::data), fails_with("give it an input or mark its batch"));
  EXPECT_THAT(split(Parallel::parameters), fails_with("must come from a softmax"));
}

}  // namespace
}  // namespace fg::testing
