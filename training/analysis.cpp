#include "training/analysis.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "training/agreement.h"

namespace fg::training {
namespace {

Evaluation evaluation_on(const Trained& trained, Network& network, const Dataset& data) {
  require_same("runs", trained.weights->note("step"));
  require_same("data", std::to_string(data.targets()));
  Evaluation evaluation = trained.task->evaluate(network, data, all_targets);
  require_same("data", network, {Role::data});  // which it holds only now
  return evaluation;
}

/// The losses of a weighted mean of two models' probabilities. A model with a longer context may
/// have left out the first targets, so the two are aligned at their ends.
std::vector<float> mix_losses(std::span<const float> first, std::span<const float> second,
                              double share_of_second) {
  std::vector<float> mixed(std::min(first.size(), second.size()));
  first = first.last(mixed.size());
  second = second.last(mixed.size());
  for (size_t i = 0; i < mixed.size(); ++i) {
    const double a = std::log1p(-share_of_second) - first[i];
    const double b = std::log(share_of_second) - second[i];
    mixed[i] = -(std::max(a, b) + std::log1p(std::exp(-std::abs(a - b))));
  }
  return mixed;
}

List score_items(const std::vector<Item>& items, std::span<const float> losses) {
  List rows;
  for (const Item& item : items) {
    const double total = std::accumulate(losses.begin(), losses.begin() + item.targets, 0.0);
    losses = losses.subspan(item.targets);
    rows.emplace_back(Record{{"line", item.line},
                             {"tokens", item.targets},
                             {"loss", total / item.targets},
                             {"text", item.text}});
  }
  return rows;
}

/// The values of one group of the model's options. Fails if one of another model's is given.
Settings own_settings(Options Objective::* group, const Trained& trained, const Models& models,
                      const Settings& given) {
  const Options& own = trained.model->objective.*group;
  require_applicable(options_of_all(models, group), own, given, *trained.model);
  Settings settings = resolve(own, given);
  settings.set("RUN", given.text("RUN"));
  return settings;
}

}  // namespace

Options scoring_options() {
  return {
      option::flag("per-item", "Also score each line"),
      option::text("mix", "Average the probabilities with this other run's"),
      option::real("mix-share", "The other run's share in that").between(0, 1).or_else(0.5),
  };
}

Record score(const Models& models, const Settings& settings) {
  const Trained trained(settings.text("RUN"), models, settings);
  require_same_options(trained.model->name, settings);
  const std::unique_ptr<Dataset> data = trained.task->read(settings.text("DATA"), trained.settings);
  const std::vector<Item> items = settings.flag("per-item") ? data->items() : std::vector<Item>();
  std::optional<Trained> other;
  if (settings.has("mix")) {
    other.emplace(settings.text("mix"), models, settings);
    if (other->task->vocabulary_fingerprint() != trained.task->vocabulary_fingerprint()) {
      fail("--mix needs the same vocabulary in {} as in {}", settings.text("mix"),
           settings.text("RUN"));
    }
  }

  Network network = trained.network();
  Evaluation evaluation = evaluation_on(trained, network, *data);
  if (other) {
    const auto same_data = other->task->read(settings.text("DATA"), other->settings);
    network = other->network();
    evaluation = trained.task->summarize(
        mix_losses(evaluation.losses, evaluation_on(*other, network, *same_data).losses,
                   settings.real("mix-share")));
  } else {
    evaluation.measures.update(trained.task->measure(network, *data));
  }
  Record report = evaluation.measures;
  report.set("tokens", evaluation.losses.size());
  if (!items.empty()) report.set("items", score_items(items, evaluation.losses));
  return report;
}

List sample(const Models& models, const Settings& given, const Stream& stream) {
  const Trained trained(given.text("RUN"), models, given);
  if (trained.model->objective.sample_options.empty()) {
    fail("{} draws no samples: `predict` gives its answer to an input", trained.model->name);
  }
  const Settings settings = own_settings(&Objective::sample_options, trained, models, given);
  Network network = trained.network();
  return trained.task->sample(network, settings, stream);
}

List predict(const Models& models, const Settings& given) {
  const Trained trained(given.text("RUN"), models, given);
  if (!given.has("INPUT")) fail("name something to predict from: a text, a file or a folder");
  const Settings settings = own_settings(&Objective::predict_options, trained, models, given);
  Network network = trained.network();
  return trained.task->predict(network, given.list("INPUT"), settings);
}

Options options_of_all(const Models& models, Options Objective::* group) {
  Options options;
  for (const Model& model : models) options = join({options, model.objective.*group});
  return options;
}

}  // namespace fg::training
