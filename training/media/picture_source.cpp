#include <algorithm>
#include <cmath>

#include "media/picture.h"
#include "training/media/media_source.h"
#include "training/media/sources.h"

namespace fg::training {
namespace {

constexpr double largest_default_size = 64, synthetic_size = 28;
/// Enough to see colours and a background. Both black ink and white show on its grey.
constexpr media::PictureForm thumbnail = {.size = 16, .channels = 3, .background = 0.5};

Options picture_form_options() {
  return {
      option::size("size", "Pictures are scaled to N by N; by default their own size, up to 64")
          .between(1, 1024),
      option::choice("colour", "By default, colour if the pictures have any",
                     {"auto", "on", "off"}),
      option::real("background", "The grey behind transparent pixels; by default the usual one")
          .between(0, 1),
  };
}

class PictureSource : public MediaSource {
 public:
  explicit PictureSource(const std::optional<Record>& form)
      : MediaSource("PNG or JPEG", picture_endings) {
    if (form) adopt(*form);
  }

  void learn(std::span<const Entry> entries, const Settings& settings) override {
    if (form_.size > 0) return;
    std::vector<double> sizes, greys;
    bool has_colour = false;
    survey(entries, [&](const std::filesystem::path& file) {
      sizes.push_back(std::sqrt(media::count_pixels(file)));
      const std::vector<float> pixels = media::read_picture(file, thumbnail).pixels;
      for (auto at = pixels.begin(); at != pixels.end(); at += thumbnail.channels) {
        const auto [least, most] = std::minmax({at[0], at[1], at[2]});
        has_colour |= most - least > 0.02;  // JPEG tints a grey by less
        greys.push_back((least + most) / 2);
      }
    });
    const double size = std::min(quantile(sizes, 0.5, synthetic_size), largest_default_size);
    Record form = resolve(picture_form_options(), settings,
                          {{"size", std::lround(size)},
                           {"background", std::round(100 * quantile(greys, 0.5, 0)) / 100}});
    if (form.text("colour") == "auto") form.set("colour", has_colour ? "on" : "off");
    adopt(form);
  }

  Record form() const override {
    return {{"size", form_.size},
            {"colour", form_.channels > 1 ? "on" : "off"},
            {"background", form_.background}};
  }

  Shape shape() const override { return {form_.size, form_.size, form_.channels}; }

  void write(const std::filesystem::path& file,
             std::span<const std::vector<float>> inputs) const override {
    std::vector<media::Picture> pictures;
    for (const std::vector<float>& pixels : inputs) {
      pictures.push_back({form_.size, form_.size, form_.channels, pixels});
    }
    media::write_png(file, media::tile(pictures, std::ceil(std::sqrt(pictures.size()))));
  }

 private:
  /// The form may come from a file, so it is checked as if typed.
  void adopt(const Record& given) {
    const Record form = resolve(picture_form_options(), given);
    form_ = {form.integer("size"), form.text("colour") == "on" ? 3 : 1, form.real("background")};
  }

  std::vector<float> decode(const std::filesystem::path& file) const override {
    return media::read_picture(file, form_).pixels;
  }

  media::PictureForm form_;
};

}  // namespace
}  // namespace fg::training

namespace fg {

InputKind picture_inputs() {
  return {training::picture_form_options(), [](const std::optional<Record>& form) {
            return std::make_unique<training::PictureSource>(form);
          }};
}

}  // namespace fg
