#include <algorithm>
#include <cmath>
#include <numeric>

#include "media/sound.h"
#include "media/spectrogram.h"
#include "training/media/media_source.h"
#include "training/media/sources.h"

namespace fg::training {
namespace {

using media::MelSpectrogram;

constexpr double lowest_rate = 4000, highest_default_rate = 16'000;
constexpr double least_seconds = 0.1, most_default_seconds = 10;
/// A frame with no band above this level, 40 dB below the loudest, counts as silent.
constexpr float audible_level = 3.0 / 7;
constexpr int64_t margin_frames = 4, pause_frames = 30;

Options sound_form_options() {
  return {
      option::size("rate", "Sound is resampled to N Hz; by default its own rate, up to 16000")
          .between(lowest_rate, 96'000),
      option::size("bands", "Mel bands of the spectrogram").between(1, 512),
      option::real("duration", "Seconds to keep of a clip; by default enough for nearly all")
          .between(least_seconds, 600),
  };
}

/// Levels of [frames, bands], without the silence before and after the sound.
std::span<const float> trimmed(std::span<const float> levels, int64_t bands) {
  const auto is_audible = [](float level) { return level > audible_level; };
  const int64_t before = (std::ranges::find_if(levels, is_audible) - levels.begin()) / bands;
  const int64_t after =
      (std::find_if(levels.rbegin(), levels.rend(), is_audible) - levels.rbegin()) / bands;
  const int64_t frames = std::ssize(levels) / bands;
  if (before == frames) return levels;
  const int64_t first = std::max<int64_t>(before - margin_frames, 0);
  const int64_t end = std::min(frames - after + margin_frames, frames);
  return levels.subspan(first * bands, (end - first) * bands);
}

/// The stretch of at most that many frames with the highest levels.
std::span<const float> loudest(std::span<const float> levels, int64_t bands, int64_t frames) {
  const int64_t size = std::min(frames * bands, std::ssize(levels));
  int64_t best = 0;
  double gain = 0;  // over the best so far
  for (int64_t start = 1; start + size <= std::ssize(levels); ++start) {
    gain += levels[start + size - 1] - levels[start - 1];
    if (start % bands == 0 && gain > 0) std::tie(best, gain) = std::pair(start, 0.0);
  }
  return levels.subspan(best, size);
}

class SoundSource : public MediaSource {
 public:
  SoundSource(const std::optional<Record>& form, int64_t default_bands)
      : MediaSource("WAV or FLAC", sound_endings), bands_(default_bands) {
    if (form) adopt(*form);
  }

  void learn(std::span<const Entry> entries, const Settings& settings) override {
    if (spectrogram_) return;
    std::vector<double> rates, durations;
    survey(entries, [&](const std::filesystem::path& file) {
      rates.push_back(media::read_sound(file).rate);
    });
    const double rate = std::clamp(quantile(rates, 0.5, 0), lowest_rate, highest_default_rate);
    Record defaults = {{"rate", std::lround(rate)}, {"bands", bands_}, {"duration", 1.0}};
    adopt(resolve(sound_form_options(), settings, defaults));

    survey(entries, [&](const std::filesystem::path& file) {
      const size_t frames = trimmed(levels_of(file), bands_).size() / bands_;
      durations.push_back(1.0 * frames / MelSpectrogram::frames_a_second);
    });
    // A few very long clips must not make every step slow.
    const double duration =
        std::min(quantile(durations, 0.999, 1), 1.25 * quantile(durations, 0.95, 1));
    defaults.set("duration", std::clamp(duration, least_seconds, most_default_seconds));
    adopt(resolve(sound_form_options(), settings, defaults));
  }

  Record form() const override {
    return {{"rate", rate_},
            {"bands", bands_},
            {"duration", 1.0 * frames_ / MelSpectrogram::frames_a_second}};
  }

  Shape shape() const override { return {frames_, bands_}; }

  void write(const std::filesystem::path& file,
             std::span<const std::vector<float>> inputs) const override {
    media::Sound sound{rate_};
    for (const std::vector<float>& levels : inputs) {
      const int64_t pause = pause_frames * rate_ / MelSpectrogram::frames_a_second;
      if (!sound.samples.empty()) sound.samples.resize(sound.samples.size() + pause);
      std::ranges::copy(spectrogram_->synthesize(trimmed(levels, bands_)),
                        std::back_inserter(sound.samples));
    }
    media::write_wav(file, sound);
  }

 private:
  /// The form may come from a file, so it is checked as if typed.
  void adopt(const Record& given) {
    const Record form = resolve(sound_form_options(), given);
    rate_ = form.integer("rate");
    bands_ = form.integer("bands");
    frames_ = std::lround(form.real("duration") * MelSpectrogram::frames_a_second);
    spectrogram_.emplace(rate_, bands_);
  }

  std::vector<float> levels_of(const std::filesystem::path& file) const {
    return spectrogram_->analyze(media::resample(media::read_sound(file), rate_).samples);
  }

  std::vector<float> decode(const std::filesystem::path& file) const override {
    const std::vector<float> levels = levels_of(file);
    std::vector<float> padded(frames_ * bands_);
    std::ranges::copy(loudest(trimmed(levels, bands_), bands_, frames_), padded.begin());
    return padded;
  }

  int64_t rate_ = 0, bands_, frames_ = 0;
  std::optional<MelSpectrogram> spectrogram_;
};

}  // namespace
}  // namespace fg::training

namespace fg {

InputKind sound_inputs(int64_t default_bands) {
  return {training::sound_form_options(), [default_bands](const std::optional<Record>& form) {
            return std::make_unique<training::SoundSource>(form, default_bands);
          }};
}

}  // namespace fg
