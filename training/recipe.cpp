#include "training/recipe.h"

#include "training/descent.h"
#include "training/stages.h"
#include "training/trained.h"

namespace fg::training {
namespace {

constexpr int64_t default_synthetic_classes = 27;

std::optional<std::filesystem::path> path_if_given(const Settings& given, std::string_view name) {
  if (!given.has(name)) return std::nullopt;
  return given.text(name);
}

Splits load_splits(Task& task, const Settings& given, const Settings& settings) {
  if (!given.has("DATA")) {
    const bool is_sized = given.has("vocabulary");
    return task.synthesize(is_sized ? given.integer("vocabulary") : default_synthetic_classes,
                           settings);
  }
  return task.load({given.text("DATA"), path_if_given(given, "val"), path_if_given(given, "test")},
                   settings);
}

}  // namespace

Options options_of(const Model& model) {
  const Options files = {
      option::text("val", "Validation data; without it DATA is split 80/10/10"),
      option::text("test", "Test data, scored once at the end"),
  };
  return join({shape_options(model), files, model.objective.file_options,
               model.objective.learning_options, machine_options()});
}

Recipe::Recipe(const Model& model, const Settings& given, const std::optional<Record>& vocabulary)
    : model(model) {
  if (given.has("from") && given.has("weights")) fail("give --from or --weights, not both");
  Settings chosen = given;
  std::optional<Record> known = vocabulary;
  if (given.has("from") && !vocabulary) {
    const Trained origin(given.text("from"), {model}, given);
    chosen.update(origin.settings);
    known = origin.task->vocabulary();
    start = origin.weights;
  }
  const Objective& objective = model.objective;
  task = objective.choose ? objective.choose(known, chosen) : objective.start(known);

  const Options options = options_of(model);
  data = load_splits(*task, given, resolve(options, chosen));
  if (start && task->vocabulary() != known) start->leave_open(model.head);
  if (given.has("weights")) {
    start.emplace(given.text("weights"));
    require_same_vocabulary(*start, *task);
  }
  if (model.configure) model.configure(chosen, data.size);
  settings = resolve(options, chosen);
}

int64_t Recipe::preparatory_steps() const { return steps_of(task->preparations(data, settings)); }

void Recipe::require_all_weights_used(Network& network) const {
  if (!settings.has("weights") || !start) return;
  for (const auto& [name, entry] : start->file().entries()) {
    if (network.weights().contains(name)) continue;
    fail("{} has the tensor '{}', which this model does not", settings.text("weights"), name);
  }
}

Outputs training_step(const Model& model, const Settings& given) {
  const Recipe recipe(model, given);
  if (!recipe.settings.has("optimizer")) fail("{} is not trained by gradient descent", model.name);
  Network network = recipe.network();
  const Buckets buckets = recipe.data.train->buckets();
  return trace_descent(network,
                       buckets.empty() ? *recipe.data.train : *buckets[buckets.size() / 2]);
}

}  // namespace fg::training
