#pragma once

#include <complex>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

struct kiss_fftr_state;

namespace fg::media {

/// Between sound and its log-mel spectrogram of [frames, bands]. A level of 1 is the loudest of its
/// clip, and 0 is 70 dB or more below that, so the gain of a recording does not matter.
class MelSpectrogram {
 public:
  static constexpr int64_t frames_a_second = 100;

  MelSpectrogram(int64_t rate, int64_t bands);

  std::vector<float> analyze(std::span<const float> samples) const;
  /// A sound with about these levels. Its phases are found as by Griffin and Lim (1984).
  std::vector<float> synthesize(std::span<const float> levels) const;

 private:
  using Spectra = std::vector<std::complex<float>>;  // [frames, bins]
  using Plan = std::unique_ptr<kiss_fftr_state, void (*)(void*)>;

  /// A bin's part in a band.
  struct Share {
    int64_t band, bin;
    float weight;
  };

  void add_band(int64_t band, double low, double middle, double high);
  int64_t frame_start(int64_t frame) const;
  Spectra transform(std::span<const float> samples, int64_t frames) const;
  std::vector<float> invert(const Spectra& spectra) const;
  std::vector<float> magnitudes_of(std::span<const float> levels) const;

  int64_t rate_, bands_, size_, bins_;
  std::vector<float> window_;
  std::vector<Share> shares_;  // each band's sum to 1
  Plan forward_, inverse_;
};

}  // namespace fg::media
