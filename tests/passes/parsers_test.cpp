// Damaged IR text, of graphs and of kernels, either parses or gets an error. Nothing crashes.
#include <gmock/gmock.h>

#include <array>
#include <random>

#include "ir/error.h"
#include "passes/pipeline.h"
#include "tests/support/random_program.h"

namespace fg::testing {
namespace {

/// One edit: to a byte, a number, a word or a line. Most leave the text nearly well formed.
void mutate(std::string& text, std::mt19937_64& engine) {
  constexpr std::array numbers = {"0",
                                  "1",
                                  "2",
                                  "3",
                                  "-1",
                                  "2147483647",
                                  "4294967296",
                                  "9223372036854775807",
                                  "64",
                                  "1e999",
                                  "99999999999999999999"};
  const auto span_of = [&](const char* separators) {
    const size_t start = text.find_last_of(separators, engine() % text.size()) + 1;
    return std::pair(start, std::min(text.find_first_of(separators, start), text.size()) - start);
  };
  const uint64_t kind = engine() % 8;
  const char* separators = kind % 2 == 0 ? "\n" : " \n,[]()";
  const auto [start, length] = span_of(separators);
  const auto [other, other_length] = span_of(separators);
  if (kind < 2) {
    text.replace(start, length, text.substr(other, other_length));
  } else if (kind < 4) {
    text.erase(start, length);
  } else if (kind == 4) {
    text[engine() % text.size()] = static_cast<char>(engine());
  } else if (const size_t digit = text.find_first_of("0123456789", start); digit < text.size()) {
    text.replace(digit, text.find_first_not_of("0123456789", digit) - digit,
                 numbers[engine() % numbers.size()]);
  }
}

/// What is accepted must also print as text that means the same.
void expect_mutants_parse_or_fail(const std::function<passes::Stage(const ir::Graph&)>& stage_of) {
  int accepted = 0, refused = 0;
  for (uint64_t seed = 0; seed < 10; ++seed) {
    const std::string original =
        passes::to_string(stage_of(random_program(seed, {.elements = 3000})));
    std::mt19937_64 engine(seed);
    for (int round = 0; round < 300; ++round) {
      std::string text = original, printed;
      for (int edit = 0; edit <= round % 3; ++edit) mutate(text, engine);
      if (round % 50 == 0) text.resize(engine() % text.size());
      try {
        printed = passes::to_string(passes::parse_stage(text));
      } catch (const Error&) {
        ++refused;
        continue;
      }
      ++accepted;
      ASSERT_EQ(passes::to_string(passes::parse_stage(printed)), printed) << text;
    }
  }
  EXPECT_GT(accepted, 30);
  EXPECT_GT(refused, 100);
}

TEST(MutatedText, OfGraphs) {
  expect_mutants_parse_or_fail([](const ir::Graph& graph) { return graph; });
}

TEST(MutatedText, OfKernels) {
  expect_mutants_parse_or_fail([](const ir::Graph& graph) {
    return passes::plan(graph, {.target = {.l2 = 32 << 10, .threads = 2}, .choose_threads = false});
  });
}

}  // namespace
}  // namespace fg::testing
