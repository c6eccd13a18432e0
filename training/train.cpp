// Starts or resumes a run, and reports on it. The steps in between are training/loop.cpp's.
#include "training/train.h"

#include "training/agreement.h"
#include "training/loop.h"
#include "training/trained.h"

namespace fg::training {
namespace {

/// The run options that are stored with the run.
Options pace_options() {
  return {
      option::flag("no-eval", "Skip every evaluation and sample"),
      option::count("eval-every", "Steps between validations").at_least(1).adjustable(),
      option::count("patience", "Stop after N validations with no gain; 0 never does").adjustable(),
      option::count("checkpoint-every", "Also save every N steps").at_least(1).adjustable(),
  };
}

/// The stored settings under the given ones, which may change only what leaves the run whole.
Settings resumed_settings(const Model& model, const Settings& given, const RunFolder& run) {
  const Manifest manifest = run.manifest();
  const std::string name = run.path().string();
  if (manifest.model != model.name)
    fail("{} holds another kind of model: {}", name, manifest.model);
  const Options fixed = fixed_part(join({model.objective.learning_options, pace_options()}));
  require_unchanged(join({shape_options(model), fixed}), given, manifest.settings, name);

  Settings settings = resolve(join({options_of(model), pace_options()}), {}, manifest.settings);
  settings.update(given);
  return settings;
}

Recipe recipe_for(const Model& model, Settings given, const RunWriter& run) {
  if (!run.resumes()) return {model, given};
  given = resumed_settings(model, given, run);
  // Once there is a checkpoint, what the run started from need not exist any more.
  const bool has_checkpoint = exists(run.resume_file());
  const bool keeps_vocabulary = has_checkpoint && given.has("from");
  const std::optional<Value> weights = has_checkpoint ? given.take("weights") : std::nullopt;
  Recipe recipe(
      model, given,
      keeps_vocabulary ? std::optional(read_record(run.vocabulary_file())) : std::nullopt);
  if (weights) recipe.settings.set("weights", *weights);
  if (recipe.data.fingerprint != run.manifest().data_fingerprint) {
    fail("the data has changed: {}{} is not what {} was trained on", given.text("DATA"),
         given.has("val") || given.has("test") ? " (or --val or --test)" : "", run.path().string());
  }
  return recipe;
}

void settle_pace(Recipe& recipe, const Settings& given, const RunWriter& run) {
  Settings defaults =
      run.resumes() ? run.manifest().settings : Settings{{"patience", recipe.model.patience}};
  if (given.has("steps")) defaults.set("patience", 0);
  recipe.settings.update(resolve(pace_options(), given, defaults));
}

/// The machine's settings are left out: they belong to one command.
Manifest manifest_of(const Recipe& recipe, const std::filesystem::path& data) {
  Settings settings = recipe.settings;
  for (const Option& option : machine_options()) settings.take(option.name);
  return {recipe.model.name, settings, recipe.data.fingerprint,
          is_regular_file(data) || is_directory(data) ? canonical(data).string() : ""};
}

void report_losses(Record& report, const Recipe& recipe, Network& network) {
  const auto add = [&](const std::string& split, const Dataset& data, int64_t limit) {
    Record measures = recipe.task->evaluate(network, data, limit).measures;
    if (limit == all_targets) measures.update(recipe.task->measure(network, data));
    for (const auto& [name, value] : measures.fields()) {
      report.set(fmt::format("{}_{}", split, name), value);
    }
  };
  add("train", *recipe.data.train, affordable_targets(network));
  add("val", *recipe.data.val, all_targets);
  if (recipe.data.test) add("test", *recipe.data.test, all_targets);
}

}  // namespace

Options run_options() {
  const Options place = {
      option::text("output", "The run's folder; by default a new one in runs/"),
      option::flag("resume", "Continue the run that is there"),
      option::flag("replace", "Discard the run that is there"),
      option::flag("quiet", "Show no progress and no samples"),
  };
  return join({place, pace_options()});
}

Existing existing_policy(const Settings& given) {
  const Settings settings = resolve(run_options(), given);
  if (settings.flag("resume") && settings.flag("replace")) {
    fail("give --resume or --replace, not both");
  }
  if (settings.flag("resume")) return Existing::resume;
  return settings.flag("replace") ? Existing::replace : Existing::refuse;
}

Record train(const Model& model, const Settings& given) {
  const Existing existing = existing_policy(given);
  runtime::Ranks& ranks = *runtime::world();
  require_same_options(model.name, given);
  const RunWriter run(
      ranks.of_first(given.has("output") ? given.text("output")
                                         : default_run_path(model.name, existing).string()),
      existing);
  Recipe recipe = recipe_for(model, given, run);
  settle_pace(recipe, given, run);
  const bool evaluates = !recipe.settings.flag("no-eval");
  const bool quiet = resolve(run_options(), given).flag("quiet");
  require_same("data", recipe.data.fingerprint);

  Loop loop(recipe, run);
  require_same("weights or checkpoints", loop.network(), resume_roles);
  runtime::catch_stop_signals();
  run.begin(manifest_of(recipe, given.has("DATA") ? given.text("DATA") : ""),
            recipe.task->vocabulary());
  loop.run(quiet || !ranks.is_first());

  Record report = {{"run", run.path().string()},
                   {"parameters", loop.network().weights().parameter_count()},
                   {"vocabulary", recipe.data.size.classes},
                   {"steps", loop.step()}};
  if (ranks.count() > 1) {
    report.update(
        {{"ranks", ranks.count()}, {"exchanged_bytes", loop.learner().exchanged_bytes()}});
  }
  if (!loop.finished()) report.set("interrupted", true);
  if (!loop.finished() || !evaluates) return report;

  report.set("best_step", loop.return_to_best());
  report_losses(report, recipe, loop.network());
  if (quiet || model.objective.sample_options.empty()) return report;
  Settings sampling = resolve(model.objective.sample_options, {});
  sampling.set("RUN", run.path().string());
  report.set("samples", recipe.task->sample(loop.network(), sampling, [](std::string_view) {}));
  return report;
}

}  // namespace fg::training
