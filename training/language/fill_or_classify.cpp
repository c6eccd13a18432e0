#include <algorithm>

#include "training/language/masked_tokens.h"
#include "training/language/sentences.h"
#include "training/trained.h"

namespace fg {
namespace {

constexpr int64_t default_passage_tokens = 256;

/// Mostly, so that a few broken rows get their message instead of changing the task.
bool holds_labelled_rows(const Settings& settings) {
  const bool is_stream = settings.has("format") && settings.text("format") == "text";
  if (!settings.has("DATA") || (is_stream && !settings.has("from"))) return false;
  if (training::has_ending(settings.text("DATA"), {".tsv", ".csv"})) return true;
  const std::vector<training::Entry> lines = training::preview_lines(settings);
  return 2 * std::ranges::count_if(lines, training::has_fields) > std::ssize(lines);
}

}  // namespace

Objective fill_or_classify(std::function<Tensor(const Input&)> fill, Classifier classify) {
  const Objective filling = masked_tokens(std::move(fill));
  const Objective labelling = classification(passages(), std::move(classify));
  Option task = option::choice("task", "By default classify if DATA is rows of a text and a label",
                               {"fill", "classify"});
  task.fallback.reset();

  Objective either = filling;
  either.data_options = join({labelling.data_options, filling.data_options});
  either.learning_options = join({{task}, filling.learning_options, labelling.learning_options});
  either.start = [=](const std::optional<Record>& vocabulary) {
    return (vocabulary && vocabulary->has("labels") ? labelling : filling).start(vocabulary);
  };
  either.choose = [=](const std::optional<Record>& vocabulary, Settings& settings) {
    if (!settings.has("task")) {
      settings.set("task", holds_labelled_rows(settings) ? "classify" : "fill");
    }
    const bool fills = settings.text("task") == "fill";
    if (!fills) settings.suggest("context", default_passage_tokens);
    const Objective& chosen = fills ? filling : labelling;
    const char* what = fills ? "filling in" : "classifying";
    training::require_none_of(either.learning_options, join({{task}, chosen.learning_options}),
                              settings, what);
    if (!vocabulary)
      training::require_none_of(either.data_options, chosen.data_options, settings, what);
    settings.update(resolve(chosen.data_options, settings));
    return chosen.start(vocabulary);
  };
  return either;
}

}  // namespace fg
