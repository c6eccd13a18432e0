#include "training/trained.h"

#include <algorithm>

#include "training/recipe.h"
#include "training/run_folder.h"

namespace fg::training {
namespace {

std::pair<const Model*, Import> read_trained(const RunFolder& run, const Models& models) {
  const std::string name = run.path().string();
  if (!is_directory(run.path())) fail("there is no run at {}", name);
  if (!run.holds_run()) {
    for (const Model& model : models) {
      if (!model.import) continue;
      if (std::optional<Import> import = model.import(run.path())) return {&model, *import};
    }
    fail("{} is not a run: it has no run.json", name);
  }
  const Manifest manifest = run.manifest();
  const auto model = std::ranges::find(models, manifest.model, &Model::name);
  if (model == models.end()) fail("{} holds another kind of model: {}", name, manifest.model);
  if (!exists(run.model_file())) fail("{} has no model.safetensors: it has not saved yet", name);
  return {&*model,
          {manifest.settings, read_record(run.vocabulary_file()), Checkpoint(run.model_file())}};
}

}  // namespace

Options shape_options(const Model& model) {
  return join({model.options, model.objective.data_options});
}

void require_unchanged(const Options& options, const Settings& given, const Settings& stored,
                       const std::string& run) {
  for (const Option& option : options) {
    const Value* now = given.find(option.name);
    const Value* before = stored.find(option.name);
    if (now == nullptr || (before != nullptr && *now == *before)) continue;
    fail("--{} cannot change to {}: {} was trained {}", option.name, to_string(*now), run,
         before != nullptr ? "with " + to_string(*before) : "without it");
  }
}

void require_applicable(const Options& all, const Options& own, const Settings& given,
                        const Model& model) {
  for (const Option& option : all) {
    if (!given.has(option.name) || find_option(own, option.name)) continue;
    fail("--{} does not apply to {}", option.name, model.name);
  }
}

void require_none_of(const Options& other, const Options& chosen, const Settings& settings,
                     std::string_view what) {
  for (const Option& option : other) {
    if (!settings.has(option.name) || find_option(chosen, option.name)) continue;
    if (option.fallback != settings.at(option.name)) {
      fail("--{} does not apply to {}", option.name, what);
    }
  }
}

void require_same_vocabulary(const Checkpoint& checkpoint, const Task& task) {
  const std::string recorded = checkpoint.note("vocabulary");
  if (!recorded.empty() && recorded != task.vocabulary_fingerprint()) {
    fail("{} was trained with another vocabulary", checkpoint.file().path().string());
  }
}

Trained::Trained(const std::filesystem::path& folder, const Models& models, const Settings& given) {
  const auto [found, stored] = read_trained(RunFolder(folder), models);
  model = found;
  recorded = stored.settings;
  require_applicable(trained_options(models), options_of(*model), given, *model);
  require_unchanged(fixed_part(shape_options(*model)), given, stored.settings, folder.string());

  settings = resolve(shape_options(*model), given, stored.settings);
  settings.update(resolve(join({model->objective.file_options, machine_options()}), given));
  task = model->objective.start(stored.vocabulary);
  weights = stored.weights;
  require_same_vocabulary(*weights, *task);
}

Options trained_options(const Models& models) {
  Options options;
  for (const Model& model : models) {
    options = join({options, adjustable_part(shape_options(model)), model.objective.file_options});
  }
  for (Option& option : options) option.fallback.reset();
  return join({options, machine_options()});
}

}  // namespace fg::training
