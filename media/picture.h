// Pictures in files. Failures are fg::Error, and name the file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

namespace fg::media {

struct Picture {
  int64_t width = 0, height = 0;
  int64_t channels = 0;       // 1 for grey, or 3 for red, green and blue
  std::vector<float> pixels;  // [height, width, channels], from 0 to 1
};

/// The one form that pictures of all kinds are brought to.
struct PictureForm {
  int64_t size = 0;  // of a square
  int64_t channels = 0;
  double background = 0;  // the grey that shows where a picture is transparent
};

/// The pixels of a PNG or JPEG file, from its header. Fails above 134 million.
int64_t count_pixels(const std::filesystem::path& file);

/// Turns the picture upright, as its EXIF tag says, and stretches or shrinks it to the square.
Picture read_picture(const std::filesystem::path& file, const PictureForm& form);

void write_png(const std::filesystem::path& file, const Picture& picture);

/// Pictures of one size in rows, with grey lines between them.
Picture tile(const std::vector<Picture>& pictures, int64_t columns);

}  // namespace fg::media
