#include "training/media/captioning.h"

#include "training/media/sources.h"
#include "training/trained.h"

namespace fg {
namespace {

/// A folder goes by most of its files, and a manifest by its first.
bool holds_sounds(const Settings& settings) {
  using namespace training;
  if (!settings.has("DATA")) return false;
  const std::filesystem::path data = settings.text("DATA");
  if (is_directory(data)) {
    return files_below(data, sound_endings).size() > files_below(data, picture_endings).size();
  }
  return has_ending(rows_in(preview_lines(settings)).front().first.text, sound_endings);
}

}  // namespace

Objective captioning(const WritingModel& forward) {
  const Objective pictures = writing(picture_inputs(), forward);
  const Objective sounds = writing(sound_inputs(), forward);
  Objective either = pictures;
  either.data_options = join({pictures.data_options, sounds.data_options});
  either.start = [=](const std::optional<Record>& vocabulary) {
    return (vocabulary && vocabulary->has("bands") ? sounds : pictures).start(vocabulary);
  };
  either.choose = [=](const std::optional<Record>& vocabulary, Settings& settings) {
    if (vocabulary) return either.start(vocabulary);
    const bool hears = holds_sounds(settings);
    const Objective& chosen = hears ? sounds : pictures;
    training::require_none_of(either.data_options, chosen.data_options, settings,
                              hears ? "sounds" : "pictures");
    return chosen.start(vocabulary);
  };
  return either;
}

}  // namespace fg
