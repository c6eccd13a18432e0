// The models of pictures and sounds, on two classes that are easy to tell apart.
#include "models/senses.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "media/picture.h"
#include "media/sound.h"
#include "media/spectrogram.h"
#include "models/models.h"
#include "tests/fails_with.h"
#include "tests/models/gradient_check.h"
#include "tests/notes.h"
#include "tests/scratch_folder.h"
#include "training/analysis.h"
#include "training/train.h"

namespace fg::models {
namespace {

using testing::fails_with;
using ::testing::HasSubstr;
using testing::notes_of;

/// The class "low" has a bright lower half or a low tone, and "high" the opposite.
class Senses : public ::testing::Test {
 protected:
  void SetUp() override {
    for (const std::string label : {"high", "low"}) {
      create_directories(folder / "data" / label);
      for (int i = 0; i < 4; ++i) {
        const std::string stem = at(fmt::format("data/{}/{}", label, i));
        media::Picture picture{8, 8, 1, std::vector<float>(64)};
        std::fill_n(picture.pixels.begin() + (label == "low" ? 32 : 0), 32, 1 - 0.05 * i);
        media::write_png(stem + ".png", picture);
        media::Sound sound{8000, std::vector<float>(900)};
        const double hertz = (label == "low" ? 300 : 2500) + 10 * i;
        for (int t = 0; t < 900; ++t) {
          sound.samples[t] = std::sin(std::numbers::pi * t / 900) * std::sin(hertz * t / 1273) / 2;
        }
        media::write_wav(stem + ".wav", sound);
      }
    }
  }

  std::string at(const std::string& name) const { return (folder / name).string(); }

  Settings tiny(const Settings& changes) const {
    Settings given = {{"DATA", at("data")}, {"val", at("data")}, {"output", at("run")},
                      {"embedding", 16},    {"layers", 1},       {"heads", 2},
                      {"batch", 8},         {"lr", 0.01},        {"threads", 1},
                      {"quiet", true}};
    given.update(changes);
    return given;
  }

  List predict(const List& inputs, Settings given = {}) const {
    given.update({{"RUN", at("run")}, {"INPUT", inputs}, {"threads", 1}});
    return training::predict(all(), given);
  }

  void expect_to_classify(const Model& model, const std::string& ending) const {
    EXPECT_EQ(training::train(model, tiny({{"steps", 60}})).real("val_accuracy"), 1);
    const List answers = predict({at("data/low"), at("data/high/0" + ending)});
    ASSERT_EQ(answers.size(), 5);
    EXPECT_EQ(answers[0].as<Record>().text("input"), at("data/low/0" + ending));
    EXPECT_EQ(answers[0].as<Record>().text("output"), "low");
    EXPECT_EQ(answers[4].as<Record>().text("output"), "high");
    const auto listed = folder.write("data/rows.tsv", "high/0" + ending + "\twrong");
    EXPECT_EQ(predict({listed.string()}).at(0).as<Record>().text("output"), "high");
    testing::expect_right_gradients(model, tiny({}));
  }

  /// Rounding has no gradient to check, so `rounds` leaves the codec's encoder out.
  void expect_right_gradients_in_both_stages(const Model& model, bool rounds) const {
    const training::Recipe recipe(model, tiny({{"patch", 1}}));
    training::Network network = recipe.network();
    const training::Stage codec = recipe.task->preparations(recipe.data, recipe.settings).at(0);
    if (rounds) testing::expect_right_gradients(network, *recipe.data.train);  // which freezes it
    testing::expect_right_gradients(network, *codec.data);
    if (!rounds) testing::expect_right_gradients(network, *recipe.data.train);
  }

  testing::ScratchFolder folder;
};

TEST_F(Senses, VitLabelsPictures) { expect_to_classify(vit(), ".png"); }

TEST_F(Senses, FineTuningKeepsTheHeadOnlyForKnownLabels) {
  training::train(vit(), tiny({{"steps", 2}, {"no-eval", true}}));
  const Model model = vit();
  const Settings tuning = tiny({{"from", at("run")}});
  EXPECT_TRUE(training::Recipe(model, tuning).start.value().provides("head.weight"));
  rename(folder / "data/low", folder / "data/deep");
  const std::string notes = notes_of([&] {
    const training::Recipe recipe(model, tuning);
    EXPECT_THAT(recipe.task->labels(), ::testing::ElementsAre("deep", "high"));
    EXPECT_FALSE(recipe.start.value().provides("head.weight"));
    EXPECT_TRUE(recipe.start.value().provides("patch.weight"));
  });
  EXPECT_THAT(notes, HasSubstr("new labels"));
}

TEST_F(Senses, NotesNameSkippedFilesAndUntrainedLabels) {
  const std::string val = folder.write("data/val.tsv", "low/0.png\tLow").string();
  EXPECT_THAT(notes_of([&] { training::Recipe(vit(), tiny({{"val", val}})); }),
              ::testing::AllOf(HasSubstr("8 in all, such as " + at("data/high/0.wav")),
                               HasSubstr("1 of the 3 labels, such as 'Low'")));
}

TEST_F(Senses, TooManyPatchesAreRefused) {
  const Settings given = tiny({{"size", 129}, {"patch", 1}});
  EXPECT_THAT([&] { training::train(vit(), given); }, fails_with("16641 tokens", "--patch"));
}

TEST_F(Senses, AudioLabelsSounds) { expect_to_classify(audio(), ".wav"); }

TEST_F(Senses, CaptionSpellsWhatItSeesOrHears) {
  for (const std::string ending : {".png", ".wav"}) {
    std::string rows;
    for (int i = 0; i < 4; ++i)
      rows += fmt::format("low/{0}{1}\tso low\nhigh/{0}{1}\tso hi\n", i, ending);
    const std::string manifest = folder.write("data/manifest.tsv", rows).string();
    const Settings given = tiny({{"DATA", manifest},
                                 {"val", manifest},
                                 {"tokens", "char"},
                                 {"steps", 150},
                                 {"beam", 2},
                                 {"replace", true}});
    EXPECT_EQ(training::train(caption(), given).real("val_accuracy"), 1);
    Settings mistaken = given;
    mistaken.set(ending == ".png" ? "bands" : "size", 8);
    EXPECT_THAT([&] { training::train(caption(), mistaken); }, fails_with("does not apply"));
    if (ending == ".png") continue;
    EXPECT_EQ(predict({at("data/low/0.wav")}).at(0).as<Record>().text("output"), "so low");
    testing::expect_right_gradients(caption(), given);
    folder.write("data/manifest.tsv", rows + "low/9.wav\tgone\n");
    EXPECT_THAT([&] { training::train(caption(), given); }, fails_with("line 9", "low/9.wav"));
  }
}

TEST_F(Senses, DitDrawsTheClassAskedFor) {
  const Record report = training::train(dit(), tiny({{"steps", 600}, {"patch", 1}}));
  EXPECT_LT(report.real("val_codec_error"), 0.005);
  predict({"low", "high"}, {{"output", at("drawn")}});
  EXPECT_EQ(folder.read("drawn/samples.tsv"), "sample-0000.png\tlow\nsample-0001.png\thigh\n");
  const auto top_over_bottom = [&](const std::string& name) {
    const std::vector<float> quarters = media::read_picture(at(name), {2, 1}).pixels;
    return quarters[0] - quarters[2];
  };
  EXPECT_LT(top_over_bottom("drawn/sample-0000.png"), -0.4);
  EXPECT_GT(top_over_bottom("drawn/sample-0001.png"), 0.4);

  EXPECT_THAT([&] { predict({"low"}, {{"output", at("drawn")}}); }, fails_with("--replace"));
  predict({"low"}, {{"output", at("drawn")}, {"replace", true}});
  EXPECT_FALSE(exists(folder / "drawn/sample-0001.png"));

  predict({"low", "high"});
  EXPECT_EQ(media::count_pixels(at("run/samples.png")), 17 * 8);
  EXPECT_THAT([&] { predict({"wide"}); }, fails_with("no label 'wide'"));
  EXPECT_THAT([&] { predict({"low"}, {{"output", at("a.gif")}}); }, fails_with("--output", ".png"));
  expect_right_gradients_in_both_stages(dit(), false);
}

TEST_F(Senses, SpeakSaysTheTextAskedFor) {
  training::train(speak(), tiny({{"steps", 300}, {"bands", 8}, {"latent", 2}, {"lr", 0.005}}));
  predict({"Low", "high"}, {{"output", at("said")}, {"temperature", 0.0}});
  const auto loudest_band = [&](const std::string& name) {
    const std::vector<float> levels =
        media::MelSpectrogram(8000, 8).analyze(media::read_sound(at(name)).samples);
    return (std::ranges::max_element(levels) - levels.begin()) % 8;
  };
  EXPECT_LT(loudest_band("said/sample-0000.wav"), 2);
  EXPECT_GT(loudest_band("said/sample-0001.wav"), 5);
  EXPECT_THAT([&] { predict({"zero"}); }, fails_with("'z'"));
  expect_right_gradients_in_both_stages(speak(), true);
}

TEST_F(Senses, StagesResumeToTheBitAndLeaveTheCodecAlone) {
  const Model model = dit();
  const training::Recipe recipe(model, tiny({{"steps", 8}, {"codec-steps", 4}, {"patch", 1}}));
  const auto go = [&](const std::optional<training::Checkpoint>& from, int64_t steps,
                      const std::string& file) {
    training::Network network(recipe.settings, from);
    const auto learner = recipe.task->learner(network, recipe.data);
    if (from) learner->resume(*from);
    learner->advance(steps);
    network.save(at(file), training::resume_roles, {});
    return network.tensor("codec.encoder.output.weight").to_vector();
  };
  const std::vector<float> codec = go({}, 8, "whole");
  for (const int64_t stop : {2, 4, 6}) {
    EXPECT_EQ(go({}, stop, "part") == codec, stop >= 4);
    go(training::Checkpoint(at("part")), 8 - stop, "resumed");
    EXPECT_TRUE(folder.read("resumed") == folder.read("whole")) << stop;
  }
}

TEST_F(Senses, StrayFilesAndManifestsChangeNothing) {
  const Model model = vit();
  const auto fingerprint = [&](const std::string& data) {
    return training::Recipe(model, tiny({{"DATA", at(data)}})).data.fingerprint;
  };
  const std::string clean = fingerprint("data");
  create_directories(folder / "data/__MACOSX/low");
  for (const char* name :
       {".DS_Store", "a.png", "low/._0.png", "low/Thumbs.db", "__MACOSX/low/0.png"}) {
    folder.write(std::string("data/") + name, "stray");
  }
  rename(folder / "data/low/3.png", folder / "data/low/3.PNG");
  EXPECT_EQ(fingerprint("data"), clean);

  std::string rows;
  for (int i = 0; i < 8; ++i) {
    rows += fmt::format("{0}/{1}.{2}\t{0}\n", i < 4 ? "high" : "low", i % 4, i < 7 ? "png" : "PNG");
  }
  folder.write("data/rows.tsv", rows);
  EXPECT_EQ(fingerprint("data/rows.tsv"), clean);
  folder.write("data/low/1.png", "broken");
  EXPECT_THAT([&] { fingerprint("data"); }, fails_with("low/1.png"));
  EXPECT_THAT([&] { fingerprint("data/rows.tsv"); }, fails_with("rows.tsv, line 6", "low/1.png"));
  EXPECT_THAT([&] { fingerprint("data/high/0.png"); }, fails_with("is one PNG"));
  EXPECT_THAT([&] { fingerprint("data/high"); }, fails_with("no class folder"));
  create_directory(folder / "splits");
  rename(folder / "data", folder / "splits/train");
  EXPECT_THAT([&] { fingerprint("splits"); }, fails_with("splits, not classes"));
}

TEST(Patches, AreSquaresThatFitTogetherAgain) {
  const Tensor x = Graph().arange(9).reshape({1, 3, 3, 1}) + 1, patches = to_patches(x, 2);
  EXPECT_THAT(eval(patches).to_vector<int32_t>(),
              ::testing::ElementsAre(1, 2, 4, 5, 3, 0, 6, 0, 7, 8, 0, 0, 9, 0, 0, 0));
  EXPECT_EQ(eval(from_patches(patches, 2, x.shape())).to_vector<int32_t>(),
            eval(x).to_vector<int32_t>());
}

}  // namespace
}  // namespace fg::models
