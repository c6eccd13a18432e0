// Compiled programs must equal the interpreter. FUSEGRAD_FIRST_SEED and FUSEGRAD_SEEDS choose the
// random ones. A failure prints a small program: save it in regressions/ once it is fixed.
#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "frontend/compare.h"
#include "ir/error.h"
#include "ir/text.h"
#include "tests/support/random_program.h"
#include "tests/support/shrink.h"

namespace fg::testing {
namespace {

constexpr std::array checked_targets{"native", "avx2", "generic"};
constexpr std::array checked_thread_counts{1, 2, 3, 5, 16, 0};

/// With these caches and barriers, small programs get the loops, blocks and splits of large ones.
void in_miniature(ir::Target& target) {
  target.l1 = 256;
  target.l2 = 2 << 10;
  target.l3 = 8 << 10;
  target.barrier_cycles = 10;
  target.smallest_to_round = 2;
}

std::optional<std::string> fault_in(const ir::Graph& graph, const CompileOptions& options,
                                    uint64_t seed) {
  try {
    CompareOptions how{.seed = seed, .difference_budget = 0};
    if (options.precision == Precision::bf16) how.tolerance = 0.05;
    return compare_with_interpreter(graph, graph, options, how);
  } catch (const std::exception& error) {
    return error.what();
  }
}

std::string as_flags(const CompileOptions& options) {
  return fmt::format(
      "--fusion {} --target {} --threads {} --precision {}{}{}", options.fusion ? "on" : "off",
      options.target, options.threads, options.precision == Precision::bf16 ? "bf16" : "f32",
      options.checked ? ", checked" : "", options.adjust_target ? ", in miniature" : "");
}

uint64_t from_environment(const char* name, uint64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : otherwise;
}

auto chosen_seeds() {
  const uint64_t first = from_environment("FUSEGRAD_FIRST_SEED", 0);
  return ::testing::Range(first, first + from_environment("FUSEGRAD_SEEDS", 200));
}

class RandomProgram : public ::testing::TestWithParam<uint64_t> {};

TEST_P(RandomProgram, EqualsTheInterpreter) {
  const uint64_t seed = GetParam();
  const ir::Graph graph = random_program(seed);
  // Each seed meets every target, and a few dozen in a row meet every combination.
  for (uint64_t turn = 0; turn < checked_targets.size(); ++turn) {
    const CompileOptions options{
        .fusion = turn > 0,
        .threads = checked_thread_counts[(seed / 6 + 2 * turn) % checked_thread_counts.size()],
        .target = checked_targets[(seed + turn) % checked_targets.size()],
        .precision = turn == 2 && seed % 5 < 2 ? Precision::bf16 : Precision::f32,
        .checked = turn != seed % 7,  // otherwise as users get it, which takes longer
        .adjust_target = turn == 1 ? nullptr : in_miniature};
    const auto fault = fault_in(graph, options, seed);
    if (!fault) continue;
    const auto fails = [&](const ir::Graph& g) { return fault_in(g, options, seed).has_value(); };
    const ir::Graph small = shrink(graph, fails);
    FAIL() << *fault << "\n# " << as_flags(options) << ", seed " << seed << ": "
           << fault_in(small, options, seed).value_or("it failed only once") << "\n"
           << ir::to_string(small);
  }
}

INSTANTIATE_TEST_SUITE_P(Seed, RandomProgram, chosen_seeds(), ::testing::PrintToStringParamName());

TEST(Regressions, EqualTheInterpreter) {
  const std::filesystem::directory_iterator files(FUSEGRAD_SOURCE_DIR "/tests/codegen/regressions");
  for (const std::filesystem::path& file : files) {
    std::stringstream text;
    text << std::ifstream(file).rdbuf();
    const ir::Graph graph = ir::parse_graph(text.str());
    for (const char* target : checked_targets) {
      for (const auto& [fusion, threads] : {std::pair{false, 2}, {true, 1}, {true, 3}}) {
        CompileOptions options{.fusion = fusion, .threads = threads, .target = target};
        EXPECT_EQ(fault_in(graph, options, 0), std::nullopt) << file << " " << as_flags(options);
        options.adjust_target = in_miniature;
        options.checked = true;
        EXPECT_EQ(fault_in(graph, options, 0), std::nullopt) << file << " " << as_flags(options);
      }
    }
  }
}

}  // namespace
}  // namespace fg::testing
