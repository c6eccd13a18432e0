#include <cmath>

#include "ir/rounding.h"
#include "training/recipe.h"
#include "training/tuning.h"

namespace fg::training {
namespace {

constexpr int64_t rates_tried = 50;
/// At the rate with the lowest loss, training is about to become unstable.
constexpr double safety_factor = 3;

}  // namespace

Options rate_search_options() {
  return {option::real("lr-min", "The first rate").at_least(1e-12).or_else(1e-5),
          option::real("lr-max", "The last rate").at_least(1e-12).or_else(100.0)};
}

Record find_learning_rate(const Model& model, const Settings& given) {
  const Settings range = resolve(rate_search_options(), given);
  const double least = range.real("lr-min"), most = range.real("lr-max");
  if (least >= most) fail("--lr-min must be below --lr-max");
  Recipe recipe(model, given);
  if (!recipe.settings.has("optimizer")) fail("{} has no learning rate", model.name);
  const int64_t steps = given.has("steps") ? given.integer("steps") : 500;
  const int64_t preparation = recipe.preparatory_steps();
  recipe.settings.update({{"steps", preparation + steps}, {"schedule", "constant"}, {"warmup", 0}});
  Network network = recipe.network();
  const std::unique_ptr<Learner> learner = recipe.task->learner(network, recipe.data);
  if (preparation > 0) learner->advance(preparation);

  List curve;
  double best_loss = std::numeric_limits<double>::infinity(), best_rate = least;
  for (int64_t i = 0; i < rates_tried; ++i) {
    const double rate = least * std::pow(most / least, i / (rates_tried - 1.0));
    network.weights().set(setting::lr, static_cast<float>(rate));
    learner->advance(ir::ceil_divide(steps, rates_tried));
    const double loss = learner->metrics().real("loss");
    curve.emplace_back(Record{{"lr", rate}, {"loss", loss}});
    if (loss < best_loss) std::tie(best_loss, best_rate) = std::pair(loss, rate);
    if (!std::isfinite(loss) || loss > 4 * best_loss) break;
  }
  return {{"lr", best_rate / safety_factor}, {"curve", curve}};
}

}  // namespace fg::training
