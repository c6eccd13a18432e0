#include <gmock/gmock.h>

#include <cmath>

#include "models/models.h"
#include "tests/scratch_folder.h"
#include "training/language/language_task.h"
#include "training/recipe.h"

namespace fg::models {
namespace {

using ::testing::FloatNear;
using ::testing::Pointwise;

float surprise(std::span<const float> logits, int32_t token) {
  double total = 0;
  for (const float logit : logits) total += std::exp(double{logit});
  return std::log(total) - logits[token];
}

/// A small, untrained transformer over a text that fills its context.
class Gpt : public ::testing::TestWithParam<Settings> {
 protected:
  training::Recipe recipe(const Settings& changes) {
    const std::string file = folder.write("text.txt", text).string();
    Settings given = {{"DATA", file},    {"val", file}, {"format", "text"}, {"context", 12},
                      {"embedding", 16}, {"layers", 2}, {"heads", 4}};
    given.update(changes);
    return {model, given};
  }

  /// The losses of the text's tokens after the first `prompt`, decoded one at a time.
  std::vector<float> decoded_losses(const training::Recipe& recipe, training::Network& network,
                                    size_t prompt) {
    const auto predictor = dynamic_cast<training::LanguageTask&>(*recipe.task)
                               .predictor(network, {.batch = 2, .length = std::ssize(text)});
    training::Histories histories(2);
    std::vector<float> losses;
    for (const char letter : text) {
      if (histories[1].size() >= prompt) {
        losses.push_back(surprise(predictor->next(histories).last(4), letter - 'a'));
      }
      histories[0].push_back(0);
      histories[1].push_back(letter - 'a');
    }
    return losses;
  }

  std::vector<float> losses(const Settings& changes) {
    const training::Recipe made = recipe(changes);
    training::Network network = made.network();
    return made.task->evaluate(network, *made.data.val, training::all_targets).losses;
  }

  testing::ScratchFolder folder;
  Model model = gpt();
  std::string text = "abcdbadcabbdc";
};

TEST_P(Gpt, CachedDecodingEqualsAFullPass) {
  const std::vector<float> full = losses(GetParam());
  const training::Recipe made = recipe(GetParam());
  training::Network network = made.network();
  for (const int prompt : {1, 3, 4, 5}) {
    EXPECT_THAT(decoded_losses(made, network, prompt),
                Pointwise(FloatNear(1e-4), std::vector(full.begin() + prompt - 1, full.end())));
  }
}

TEST_P(Gpt, EqualsTheInterpreter) {
  Settings interpreted = GetParam();
  interpreted.set("device", "interpreter");
  EXPECT_THAT(losses(GetParam()), Pointwise(FloatNear(1e-4), losses(interpreted)));
}

INSTANTIATE_TEST_SUITE_P(Options, Gpt,
                         ::testing::Values(Settings{}, Settings{{"span", 5}},
                                           Settings{{"experts", 5}},
                                           Settings{{"positions", "sinusoidal"}, {"kv-heads", 1}},
                                           Settings{{"positions", "rotary"}, {"window", 4}},
                                           Settings{{"positions", "rotary"},
                                                    {"window", 4},
                                                    {"kv-heads", 2},
                                                    {"fusion", "off"}}));

TEST_F(Gpt, AWindowCountsTheCurrentToken) {
  const Settings settings = {{"layers", 1}, {"window", 3}};
  const std::vector<float> before = losses(settings);
  text[0] = 'd';
  const std::vector<float> after = losses(settings);
  EXPECT_NE(after[2], before[2]);
  EXPECT_EQ(after[3], before[3]);
}

TEST_F(Gpt, PastItsContextItGoesOnFromTheLatterHalf) {
  const training::Recipe made = recipe({{"context", 8}});
  training::Network network = made.network();
  const std::vector<float> whole = decoded_losses(made, network, 8);
  text = text.substr(5);  // the ninth token is the fourth of these
  EXPECT_THAT(std::vector(whole.begin() + 1, whole.end()),
              Pointwise(FloatNear(1e-4), decoded_losses(made, network, 4)));
}

TEST(Mlp, HasThePublishedNumberOfParameters) {
  const Outputs step = training::training_step(
      mlp(), {{"vocabulary", 27}, {"context", 3}, {"embedding", 10}, {"hidden", 200}});
  EXPECT_EQ(step.front().tensor.graph().weights().parameter_count(), 11'897);
}

}  // namespace
}  // namespace fg::models
