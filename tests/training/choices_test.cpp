#include <cmath>

#include "tests/fails_with.h"
#include "training/language/draw.h"
#include "training/options.h"

namespace fg::training {
namespace {

using ::testing::DoubleNear;
using ::testing::Pointwise;

/// How often each token of a model that predicts 0.1, 0.4, 0.2 and 0.3 is drawn.
std::vector<double> drawn_shares(const DrawRule& rule) {
  const std::vector<float> logits = {std::log(1.F), std::log(4.F), std::log(2.F), std::log(3.F)};
  std::vector<double> shares(4);
  for (int i = 0; i < 10'000; ++i) shares[draw_token(logits, rule, uniform_draw(0, i, 0))] += 1e-4;
  return shares;
}

TEST(Drawing, FollowsTheRule) {
  const auto about = [](const std::vector<double>& shares) {
    return Pointwise(DoubleNear(0.02), shares);
  };
  EXPECT_THAT(drawn_shares({}), about({0.1, 0.4, 0.2, 0.3}));
  EXPECT_THAT(drawn_shares({.temperature = 0}), about({0, 1, 0, 0}));
  EXPECT_THAT(drawn_shares({.temperature = 1e-30}), about({0, 1, 0, 0}));
  EXPECT_THAT(drawn_shares({.temperature = 0.5}), about({1 / 30., 16 / 30., 4 / 30., 9 / 30.}));
  EXPECT_THAT(drawn_shares({.top_k = 2}), about({0, 4 / 7., 0, 3 / 7.}));
  EXPECT_THAT(drawn_shares({.top_p = 0.75}), about({0, 4 / 9., 2 / 9., 3 / 9.}));
  EXPECT_THAT(drawn_shares({.top_k = 2, .top_p = 0.5}), about({0, 1, 0, 0}));
}

TEST(Drawing, RefusesLogitsThatAreNotFinite) {
  EXPECT_THAT([] { draw_token(std::vector<float>{NAN, 0}, {}, 0.5); },
              testing::fails_with("finite"));
}

TEST(Options, TakeWhatIsGivenThenTheDefaultThenTheFallback) {
  const Options options = {option::size("a", "").or_else(1), option::size("b", "").or_else(1),
                           option::size("c", "").or_else(1), option::size("d", "")};
  EXPECT_EQ(to_json(resolve(options, {{"a", 3}, {"x", 3}}, {{"a", 2}, {"b", 2}})),
            R"({"a":3,"b":2,"c":1})");
  EXPECT_THAT([&] { resolve(options, {}, {{"d", -1}}); }, testing::fails_with("--d", "-1"));
}

TEST(Records, SurviveJsonButNotEndlessNesting) {
  const Record record = {
      {"real", 0.1}, {"list", List{true, "\n<é>"}}, {"in", Record{{"n", 1L << 53}}}};
  EXPECT_EQ(parse_record(to_json(record), "it"), record);
  const std::string deep = R"({"a":)" + std::string(100'000, '[') + std::string(100'000, ']') + "}";
  EXPECT_THAT([&] { parse_record(deep, "deep.json"); }, testing::fails_with("deep.json", "nests"));
}

}  // namespace
}  // namespace fg::training
