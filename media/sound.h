// Sound in files. Failures are fg::Error, and name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace fg::media {

struct Sound {
  int64_t rate = 0;            // samples a second
  std::vector<float> samples;  // from -1 to 1
};

/// The mean of the channels of a WAV or FLAC file. Fails if it is empty or lasts over ten minutes.
Sound read_sound(const std::filesystem::path& file);

Sound resample(Sound sound, int64_t rate);

/// With 16 bits a sample.
void write_wav(const std::filesystem::path& file, const Sound& sound);

}  // namespace fg::media
