#include <gmock/gmock.h>
#include <stb/stb_image_write.h>

#include <cmath>
#include <numbers>
#include <sndfile.hh>

#include "media/picture.h"
#include "media/sound.h"
#include "media/spectrogram.h"
#include "tests/fails_with.h"
#include "tests/scratch_folder.h"

namespace fg::media {
namespace {

using namespace std::string_literals;
using ::testing::ElementsAre;
using testing::fails_with;
using ::testing::FloatNear;
using ::testing::Pointwise;

class Pictures : public ::testing::Test {
 protected:
  std::filesystem::path png(int width, int channels, const std::vector<uint8_t>& levels) const {
    const std::filesystem::path file = folder / "picture.png";
    stbi_write_png(file.c_str(), width, levels.size() / width / channels, channels, levels.data(),
                   0);
    return file;
  }

  /// 32 by 16, with only its upper left quarter white, and with an EXIF tag.
  std::filesystem::path jpeg(char orientation) const {
    std::vector<uint8_t> levels(32 * 16);
    for (int row = 0; row < 8; ++row) std::fill_n(levels.begin() + 32 * row, 16, 255);
    stbi_write_jpg((folder / "plain.jpg").c_str(), 32, 16, 1, levels.data(), 100);
    const std::string exif = "\xFF\xE1\0\x22"s + "Exif\0\0MM\0*\0\0\0\x08\0\x01"s +
                             "\x01\x12\0\x03\0\0\0\x01\0"s + orientation + "\0\0\0\0\0\0"s;
    return folder.write("photo.jpg", folder.read("plain.jpg").insert(2, exif));
  }

  testing::ScratchFolder folder;
};

TEST_F(Pictures, ComeBackAsTheyWereWritten) {
  const Picture picture{2, 2, 3, {0, 0.2, 0.4, 0.6, 0.8, 1, 1, 0, 0, 0, 0, 1}};
  write_png(folder / "a.png", picture);
  EXPECT_THAT(read_picture(folder / "a.png", {2, 3}).pixels,
              Pointwise(FloatNear(1e-4), picture.pixels));
}

TEST_F(Pictures, ChangeBetweenGreyAndColour) {
  EXPECT_THAT(read_picture(png(1, 1, {51}), {1, 3}).pixels, ElementsAre(0.2F, 0.2F, 0.2F));
  EXPECT_NEAR(read_picture(png(1, 3, {0, 255, 0}), {1, 1}).pixels[0], 0.587, 1e-4);
}

TEST_F(Pictures, ShowTheBackgroundAndNotTheColourOfTransparentPixels) {
  const auto file = png(2, 4, {255, 0, 0, 0, 0, 0, 255, 255});
  EXPECT_THAT(read_picture(file, {1, 3, 0.4}).pixels, Pointwise(FloatNear(1e-3), {0.2, 0.2, 0.7}));
}

TEST_F(Pictures, AreAveragedWhenTheyShrink) {
  std::vector<uint8_t> stripes(64 * 32);
  for (size_t i = 0; i < stripes.size(); i += 2) stripes[i] = 255;
  EXPECT_NEAR(read_picture(png(64, 1, stripes), {4, 1}).pixels[5], 0.5, 0.01);
}

TEST_F(Pictures, ScaleFromAnySizeToAnyOther) {
  for (int width = 1; width < 300; width += 1 + width / 16) {
    const auto file = png(width, 1, std::vector<uint8_t>(3 * width, 51));
    for (const int size : {1, 7, 28}) {
      EXPECT_THAT(read_picture(file, {size, 1}).pixels, ::testing::Each(FloatNear(0.2, 1e-6)));
    }
  }
}

TEST_F(Pictures, AreTurnedUprightByTheirTag) {
  // The corner where each of EXIF's orientations shows the first stored pixel.
  const std::vector<int> corners = {0, 1, 3, 2, 0, 1, 3, 2};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    const std::vector<float> pixels = read_picture(jpeg(orientation), {2, 1}).pixels;
    EXPECT_EQ(std::ranges::max_element(pixels) - pixels.begin(), corners[orientation - 1]);
  }
}

TEST_F(Pictures, AreNamedIfTheyCannotBeRead) {
  const auto reading = [](const std::filesystem::path& file) {
    return [file] { read_picture(file, {4, 1}); };
  };
  EXPECT_THAT(reading(folder / "none.png"), fails_with("none.png", "No such file"));
  EXPECT_THAT(reading(folder.write("text.png", "hello")), fails_with("text.png", "not a readable"));
  jpeg(1);
  const std::string photo = folder.read("photo.jpg");
  EXPECT_THAT(reading(folder.write("cut.jpg", photo.substr(0, photo.size() - 8))),
              fails_with("cut.jpg"));
  png(1, 1, {0});
  const std::string huge = folder.read("picture.png").replace(16, 8, "\0\0\x40\0\0\0\x40\0"s);
  EXPECT_THAT(reading(folder.write("huge.png", huge)), fails_with("huge.png", "16384", "limit"));
}

TEST(Tile, PutsLinesBetweenPicturesInRows) {
  const Picture grid = tile({{1, 1, 1, {0}}, {1, 1, 1, {1}}, {1, 1, 1, {0.25}}}, 2);
  EXPECT_EQ(grid.width, 3);
  EXPECT_THAT(grid.pixels, ElementsAre(0, 0.5, 1, 0.5, 0.5, 0.5, 0.25, 0.5, 0.5));
}

/// A fifth of a second that fades in and out.
Sound tone(double hertz, int64_t rate, double gain = 0.5) {
  Sound sound{rate, std::vector<float>(rate / 5)};
  for (size_t i = 0; i < sound.samples.size(); ++i) {
    const double turns = 2 * std::numbers::pi * i / rate;
    sound.samples[i] = gain * std::sin(turns * hertz) * std::pow(std::sin(turns * 2.5), 2);
  }
  return sound;
}

class Sounds : public ::testing::Test {
 protected:
  std::filesystem::path file_of(const Sound& sound, int format, int channels = 1) const {
    const std::filesystem::path file = folder / "sound";
    SndfileHandle(file.c_str(), SFM_WRITE, format, channels, sound.rate)
        .write(sound.samples.data(), std::ssize(sound.samples));
    return file;
  }

  static int64_t loudest_band(const std::vector<float>& levels) {
    return (std::ranges::max_element(levels) - levels.begin()) % 20;
  }

  testing::ScratchFolder folder;
  MelSpectrogram spectrogram{8000, 20};
};

TEST_F(Sounds, ComeBackAsTheyWereWritten) {
  write_wav(folder / "a.wav", tone(440, 11'025));
  const Sound sound = read_sound(folder / "a.wav");
  EXPECT_EQ(sound.rate, 11'025);
  EXPECT_THAT(sound.samples, Pointwise(FloatNear(1e-4), tone(440, 11'025).samples));
}

TEST_F(Sounds, AreTheMeanOfTheirChannels) {
  const Sound left_is_silent{8000, {0, 0.5, 0, -0.25}};
  EXPECT_THAT(read_sound(file_of(left_is_silent, SF_FORMAT_FLAC | SF_FORMAT_PCM_24, 2)).samples,
              Pointwise(FloatNear(1e-6), {0.25, -0.125}));
}

TEST_F(Sounds, HaveOneSpectrogramAtAnyRateAndGain) {
  const Sound other = resample(tone(700, 44'100, 0.01), 8000);
  EXPECT_THAT(spectrogram.analyze(other.samples),
              Pointwise(FloatNear(0.01), spectrogram.analyze(tone(700, 8000).samples)));
}

TEST_F(Sounds, ShowInTheBandOfTheirPitch) {
  // 21 even steps of mel lead from 50 Hz to 3600 Hz, and the tenth ends at 1023 Hz.
  EXPECT_EQ(loudest_band(spectrogram.analyze(tone(1023, 8000).samples)), 9);
  EXPECT_THAT(spectrogram.analyze(std::vector<float>(100)), ::testing::Each(0));
}

TEST_F(Sounds, CanBeMadeFromTheirSpectrogram) {
  const std::vector<float> levels = spectrogram.analyze(tone(1023, 8000).samples);
  const std::vector<float> again = spectrogram.analyze(spectrogram.synthesize(levels));
  EXPECT_EQ(loudest_band(again), 9);
  double difference = 0;
  for (size_t i = 0; i < levels.size(); ++i) difference += std::abs(levels[i] - again[i]);
  EXPECT_LT(difference / levels.size(), 0.1);
}

TEST_F(Sounds, AreNamedIfTheyCannotBeRead) {
  const auto reading = [](const std::filesystem::path& file) {
    return [file] { read_sound(file); };
  };
  constexpr int floats = SF_FORMAT_WAV | SF_FORMAT_FLOAT;
  EXPECT_THAT(reading(folder.write("text.wav", "hello")), fails_with("text.wav", "not a readable"));
  EXPECT_THAT(reading(file_of({8000}, floats)), fails_with("holds no sound"));
  EXPECT_THAT(reading(file_of({8000, {NAN}}, floats)), fails_with("not a number"));
  EXPECT_THAT(reading(file_of({1, std::vector<float>(601)}, floats)), fails_with("600 seconds"));
}

}  // namespace
}  // namespace fg::media
