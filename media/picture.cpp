#include "media/picture.h"

#include <libexif/exif-data.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <string>

#include "ir/error.h"
#include "ir/rounding.h"
#include "media/file.h"
#include "runtime/platform.h"

namespace fg::media {
namespace {

constexpr int64_t most_pixels = 1 << 27;

/// Red, green and blue, each times alpha, and then alpha. All go from 0 to 1.
using Pixel = std::array<double, 4>;

struct Tap {
  int64_t place;
  double weight;
};

[[noreturn]] void fail_to_decode(const std::filesystem::path& file) {
  fail("{} is not a readable PNG or JPEG picture: {}", file.string(), stbi_failure_reason());
}

/// For each new pixel along an axis, the old ones under a triangle that reaches its neighbours.
/// stb's own scaler is no help: an assertion of its ends the process at some ordinary sizes.
std::vector<std::vector<Tap>> taps_for(int64_t old_size, int64_t size) {
  const double scale = 1.0 * old_size / size, reach = std::max(scale, 1.0);
  std::vector<std::vector<Tap>> taps(size);
  for (int64_t i = 0; i < size; ++i) {
    const double middle = (i + 0.5) * scale - 0.5, end = std::min<double>(middle + reach, old_size);
    double total = 0;
    for (int64_t place = std::max(0.0, middle - reach + 1); place < end; ++place) {
      taps[i].push_back({place, 1 - std::abs(place - middle) / reach});
      total += taps[i].back().weight;
    }
    for (Tap& tap : taps[i]) tap.weight /= total;
  }
  return taps;
}

Pixel blend(const uint16_t* rgba, int64_t width, const std::vector<Tap>& rows,
            const std::vector<Tap>& columns) {
  constexpr double unit = 1.0 / 65535;
  Pixel sum{};
  for (const Tap& row : rows) {
    for (const Tap& column : columns) {
      const uint16_t* old = rgba + 4 * (row.place * width + column.place);
      const double alpha = row.weight * column.weight * unit * old[3];
      for (int channel = 0; channel < 3; ++channel) sum[channel] += alpha * unit * old[channel];
      sum[3] += alpha;
    }
  }
  return sum;
}

std::vector<Pixel> read_square(const std::filesystem::path& file, int64_t size) {
  count_pixels(file);
  int width = 0, height = 0;
  const std::unique_ptr<uint16_t, decltype(&stbi_image_free)> whole(
      stbi_load_16(file.c_str(), &width, &height, nullptr, STBI_rgb_alpha), stbi_image_free);
  if (!whole) fail_to_decode(file);
  const std::vector<std::vector<Tap>> across = taps_for(width, size);
  std::vector<Pixel> square;
  for (const std::vector<Tap>& rows : taps_for(height, size)) {
    for (const std::vector<Tap>& columns : across) {
      square.push_back(blend(whole.get(), width, rows, columns));
    }
  }
  return square;
}

/// From 1, which is upright, to 8.
int orientation_of(const std::filesystem::path& file) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_file(file.c_str()), exif_data_unref);
  if (!exif) return 1;
  const ExifEntry* tag = exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (tag == nullptr || tag->size < sizeof(ExifShort)) return 1;
  const int orientation = exif_get_short(tag->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

/// Where a square of that orientation stores the pixel that belongs in this row and column.
int64_t stored_place(int64_t row, int64_t column, int64_t size, int orientation) {
  if (orientation >= 5) std::swap(row, column);
  if (std::ranges::count(std::array{3, 4, 6, 7}, orientation) > 0) row = size - 1 - row;
  if (std::ranges::count(std::array{2, 3, 7, 8}, orientation) > 0) column = size - 1 - column;
  return row * size + column;
}

void append_pixel(Picture& picture, const Pixel& pixel, double background) {
  const auto append = [&](double level) {
    picture.pixels.push_back(level + (1 - pixel[3]) * background);
  };
  if (picture.channels == 1) return append(0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2]);
  for (int channel = 0; channel < 3; ++channel) append(pixel[channel]);
}

}  // namespace

int64_t count_pixels(const std::filesystem::path& file) {
  require_file(file);
  int width = 0, height = 0;
  if (stbi_info(file.c_str(), &width, &height, nullptr) == 0) fail_to_decode(file);
  const int64_t pixels = int64_t{width} * height;
  if (pixels > most_pixels) {
    fail("{} has {} by {} pixels, and the limit is {} in all", file.string(), width, height,
         most_pixels);
  }
  return pixels;
}

Picture read_picture(const std::filesystem::path& file, const PictureForm& form) {
  const std::vector<Pixel> square = read_square(file, form.size);
  const int orientation = orientation_of(file);
  Picture picture{form.size, form.size, form.channels};
  for (int64_t row = 0; row < form.size; ++row) {
    for (int64_t column = 0; column < form.size; ++column) {
      append_pixel(picture, square[stored_place(row, column, form.size, orientation)],
                   form.background);
    }
  }
  return picture;
}

void write_png(const std::filesystem::path& file, const Picture& picture) {
  std::vector<uint8_t> levels(picture.pixels.size());
  std::ranges::transform(picture.pixels, levels.begin(),
                         [](float x) { return std::lround(255 * std::clamp(x, 0.0F, 1.0F)); });
  std::string png;
  const auto append = [](void* text, void* bytes, int size) {
    static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
  };
  if (stbi_write_png_to_func(append, &png, picture.width, picture.height, picture.channels,
                             levels.data(), 0) == 0) {
    fail("{} could not be encoded", file.string());
  }
  runtime::replace_file(file, png);
}

Picture tile(const std::vector<Picture>& pictures, int64_t columns) {
  constexpr float line_grey = 0.5;
  const int64_t width = pictures.front().width, height = pictures.front().height;
  const int64_t channels = pictures.front().channels;
  const int64_t rows = ir::ceil_divide(std::ssize(pictures), columns);
  Picture grid{columns * (width + 1) - 1, rows * (height + 1) - 1, channels};
  grid.pixels.assign(grid.width * grid.height * channels, line_grey);
  for (int64_t i = 0; i < std::ssize(pictures); ++i) {
    const int64_t top = i / columns * (height + 1), left = i % columns * (width + 1);
    for (int64_t row = 0; row < height; ++row) {
      std::copy_n(pictures[i].pixels.begin() + row * width * channels, width * channels,
                  grid.pixels.begin() + ((top + row) * grid.width + left) * channels);
    }
  }
  return grid;
}

}  // namespace fg::media
