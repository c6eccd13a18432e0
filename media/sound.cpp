#include "media/sound.h"

#include <soxr.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <sndfile.hh>

#include "ir/error.h"
#include "media/file.h"

namespace fg::media {
namespace {

constexpr int64_t most_seconds = 600, highest_rate = 768'000;
constexpr int64_t frames_at_once = 4096;

void require_no_error(const SndfileHandle& handle, const std::filesystem::path& file) {
  if (handle.error() == SF_ERR_NO_ERROR) return;
  fail("{} is not a readable WAV or FLAC sound: {}", file.string(), handle.strError());
}

}  // namespace

Sound read_sound(const std::filesystem::path& file) {
  require_file(file);
  SndfileHandle handle(file.c_str());
  require_no_error(handle, file);
  Sound sound{handle.samplerate()};
  if (sound.rate > highest_rate) {
    fail("{} has {} samples a second, and the limit is {}", file.string(), sound.rate,
         highest_rate);
  }
  // The header of a file that was written as a stream does not know its length.
  const int channels = handle.channels();
  std::vector<float> block(frames_at_once * channels);
  while (const int64_t frames = handle.readf(block.data(), frames_at_once)) {
    require_no_error(handle, file);
    for (auto at = block.begin(); at != block.begin() + frames * channels; at += channels) {
      sound.samples.push_back(std::accumulate(at, at + channels, 0.0) / channels);
    }
    if (std::ssize(sound.samples) > most_seconds * sound.rate) {
      fail("{} is longer than the limit of {} seconds", file.string(), most_seconds);
    }
  }
  require_no_error(handle, file);
  if (sound.samples.empty()) fail("{} holds no sound", file.string());
  // Some programs store floats at the scale of their integers.
  if (!std::ranges::all_of(sound.samples, [](float x) { return std::abs(x) <= 0x1p31F; })) {
    fail("{} has a sample that is not a number, or far too large", file.string());
  }
  return sound;
}

Sound resample(Sound sound, int64_t rate) {
  if (sound.rate == rate) return sound;
  std::vector<float> samples(std::ssize(sound.samples) * rate / sound.rate + 1);
  size_t made = 0;
  const soxr_error_t error =
      soxr_oneshot(sound.rate, rate, 1, sound.samples.data(), sound.samples.size(), nullptr,
                   samples.data(), samples.size(), &made, nullptr, nullptr, nullptr);
  if (error != nullptr) fail("cannot resample from {} to {} Hz: {}", sound.rate, rate, error);
  samples.resize(made);
  return {rate, std::move(samples)};
}

void write_wav(const std::filesystem::path& file, const Sound& sound) {
  SndfileHandle handle(file.c_str(), SFM_WRITE, SF_FORMAT_WAV | SF_FORMAT_PCM_16, 1, sound.rate);
  const int64_t count = std::ssize(sound.samples);
  if (handle.error() != SF_ERR_NO_ERROR || handle.write(sound.samples.data(), count) != count) {
    fail("cannot write {}: {}", file.string(), handle.strError());
  }
}

}  // namespace fg::media
