#include "training/media/captioning.h"

#include "training/media/sources.h"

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
    return (holds_sounds(settings) ? sounds : pictures).start(vocabulary);
  };
  return either;
}

}  // namespace fg
