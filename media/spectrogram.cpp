#include "media/spectrogram.h"

#include <kissfft/kiss_fftr.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <numbers>
#include <random>

namespace fg::media {
namespace {

constexpr double window_seconds = 0.032;
constexpr double decades = 7;  // of power, between the levels 0 and 1
/// Of the rate. Resamplers and recorders differ in what they keep above it.
constexpr double highest_frequency = 0.45;
constexpr double lowest_hertz = 50;
constexpr int phase_rounds = 32;
constexpr float phase_momentum = 0.95;  // as in Perraudin, Balazs and Søndergaard (2013)
constexpr float synthesized_peak = 0.9;

double mel_of(double hertz) { return std::log1p(hertz / 700); }
double hertz_of(double mel) { return 700 * std::expm1(mel); }

}  // namespace

MelSpectrogram::MelSpectrogram(int64_t rate, int64_t bands)
    : rate_(rate),
      bands_(bands),
      size_(kiss_fftr_next_fast_size_real(static_cast<int>(std::lround(rate * window_seconds)))),
      bins_(size_ / 2 + 1),
      forward_(kiss_fftr_alloc(size_, 0, nullptr, nullptr), std::free),
      inverse_(kiss_fftr_alloc(size_, 1, nullptr, nullptr), std::free) {
  for (int64_t i = 0; i < size_; ++i) {
    window_.push_back(std::pow(std::sin(std::numbers::pi * i / size_), 2));
  }
  const auto bin_at = [&](int64_t edge) {
    const double mel =
        std::lerp(mel_of(lowest_hertz), mel_of(highest_frequency * rate), edge / (bands + 1.0));
    return hertz_of(mel) * size_ / rate;
  };
  for (int64_t band = 0; band < bands; ++band) {
    add_band(band, bin_at(band), bin_at(band + 1), bin_at(band + 2));
  }
}

/// A triangle over the bins, wide enough not to fall between two.
void MelSpectrogram::add_band(int64_t band, double low, double middle, double high) {
  const size_t first = shares_.size();
  double total = 0;
  for (int64_t bin = 0; bin < bins_; ++bin) {
    const double reach = std::max(1.0, bin < middle ? middle - low : high - middle);
    const double weight = 1 - std::abs(bin - middle) / reach;
    if (weight <= 0) continue;
    shares_.push_back({band, bin, static_cast<float>(weight)});
    total += weight;
  }
  for (Share& share : std::span(shares_).subspan(first)) share.weight /= total;
}

int64_t MelSpectrogram::frame_start(int64_t frame) const {
  return frame * rate_ / frames_a_second - size_ / 2;
}

MelSpectrogram::Spectra MelSpectrogram::transform(std::span<const float> samples,
                                                  int64_t frames) const {
  Spectra spectra(frames * bins_);
  std::vector<float> piece(size_);
  for (int64_t frame = 0; frame < frames; ++frame) {
    for (int64_t i = 0, at = frame_start(frame); i < size_; ++i, ++at) {
      piece[i] = at >= 0 && at < std::ssize(samples) ? samples[at] * window_[i] : 0;
    }
    kiss_fftr(forward_.get(), piece.data(),
              reinterpret_cast<kiss_fft_cpx*>(&spectra[frame * bins_]));
  }
  return spectra;
}

/// Up to a factor, the sound whose spectra are nearest to these.
std::vector<float> MelSpectrogram::invert(const Spectra& spectra) const {
  const int64_t frames = std::ssize(spectra) / bins_;
  std::vector<float> samples(frames * rate_ / frames_a_second), cover(samples.size());
  std::vector<float> piece(size_);
  for (int64_t frame = 0; frame < frames; ++frame) {
    kiss_fftri(inverse_.get(), reinterpret_cast<const kiss_fft_cpx*>(&spectra[frame * bins_]),
               piece.data());
    for (int64_t i = 0, at = frame_start(frame); i < size_; ++i, ++at) {
      if (at < 0 || at >= std::ssize(samples)) continue;
      samples[at] += piece[i] * window_[i];
      cover[at] += window_[i] * window_[i];
    }
  }
  std::ranges::transform(samples, cover, samples.begin(), std::divides());
  return samples;
}

std::vector<float> MelSpectrogram::analyze(std::span<const float> samples) const {
  const int64_t frames = 1 + std::ssize(samples) * frames_a_second / rate_;
  const Spectra spectra = transform(samples, frames);
  std::vector<float> levels(frames * bands_);
  for (int64_t frame = 0; frame < frames; ++frame) {
    for (const auto& [band, bin, weight] : shares_) {
      levels[frame * bands_ + band] += weight * std::norm(spectra[frame * bins_ + bin]);
    }
  }
  const float loudest = std::ranges::max(levels);
  for (float& level : levels) {
    if (level > 0) level = std::max(0.0, 1 + std::log10(level / loudest) / decades);
  }
  return levels;
}

/// A bin's level lies between those of the bands around it.
std::vector<float> MelSpectrogram::magnitudes_of(std::span<const float> levels) const {
  std::vector<float> cover(bins_);
  for (const Share& share : shares_) cover[share.bin] += share.weight;
  const int64_t frames = std::ssize(levels) / bands_;
  std::vector<float> magnitudes(frames * bins_);
  for (int64_t frame = 0; frame < frames; ++frame) {
    for (const auto& [band, bin, weight] : shares_) {
      const float level = std::clamp(levels[frame * bands_ + band], 0.0F, 1.0F);
      magnitudes[frame * bins_ + bin] += level * weight / cover[bin];
    }
  }
  for (float& magnitude : magnitudes) magnitude = std::pow(10, (magnitude - 1) * decades / 2);
  return magnitudes;
}

std::vector<float> MelSpectrogram::synthesize(std::span<const float> levels) const {
  const std::vector<float> magnitudes = magnitudes_of(levels);
  Spectra spectra(magnitudes.size()), previous(magnitudes.size());
  std::minstd_rand angles;  // the standard fixes its default seed and its sequence
  for (size_t i = 0; i < spectra.size(); ++i) {
    spectra[i] = std::polar<float>(magnitudes[i], angles() % 1000);
  }
  for (int round = 0; round < phase_rounds; ++round) {
    Spectra heard = transform(invert(spectra), std::ssize(levels) / bands_);
    for (size_t i = 0; i < spectra.size(); ++i) {
      const std::complex<float> ahead = heard[i] + phase_momentum * (heard[i] - previous[i]);
      spectra[i] = std::polar(magnitudes[i], std::arg(ahead));
    }
    previous = std::move(heard);
  }
  std::vector<float> samples = invert(spectra);
  const auto [least, most] = std::ranges::minmax(samples);
  for (float& sample : samples) sample *= synthesized_peak / std::max(-least, most);
  return samples;
}

}  // namespace fg::media
