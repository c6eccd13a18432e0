#include <list>

#include "models/models.h"
#include "tests/bpe_files.h"
#include "tests/fails_with.h"
#include "training/analysis.h"
#include "training/embeddings.h"
#include "training/report/report.h"
#include "training/train.h"

namespace fg::models {
namespace {

/// A tiny model in a Hugging Face folder, with the loss that its weights have on a text.
class Gpt2Folder : public ::testing::Test {
 protected:
  void SetUp() override {
    testing::write_bpe_files(folder);
    write_config("");
    training::write_safetensors(folder / "model.safetensors", {});
    training::Trained trained(folder.path(), models, {});
    training::Network fresh(trained.settings, std::nullopt);
    const auto data = trained.task->read(text, trained.settings);
    loss = trained.task->evaluate(fresh, *data, training::all_targets).measures.real("loss");
    save_as_theirs(fresh.tensors());
  }

  void write_config(const std::string& more) {
    folder.write("config.json", "{" + more + R"("model_type": "gpt2", "n_inner": null,
        "n_positions": 8, "n_embd": 8, "n_layer": 1, "n_head": 2})");
  }

  void save_as_theirs(std::vector<training::TensorView> tensors) {
    std::list<std::vector<float>> transposed;
    for (auto& [name, type, data] : tensors) {
      if (name.starts_with("h.") && type.shape.size() == 2) {
        const int64_t rows = type.shape[0], columns = type.shape[1];
        std::vector<float>& copy = transposed.emplace_back();
        for (int64_t i = 0; i < rows * columns; ++i) {
          copy.push_back(static_cast<const float*>(data)[i % rows * columns + i / rows]);
        }
        type.shape = {columns, rows};
        data = copy.data();
      }
      name.insert(0, "transformer.");
    }
    training::write_safetensors(folder / "model.safetensors", tensors);
  }

  double loss_of(const std::filesystem::path& run) {
    const Settings settings = {{"RUN", run.string()}, {"DATA", text}, {"per-item", false}};
    return training::score(models, settings).real("loss");
  }

  testing::ScratchFolder folder;
  std::string text = folder.write("text.txt", "abc ab\na's cab\naaa1 abc\n").string();
  Models models = {gpt()};
  double loss = 0;
};

TEST_F(Gpt2Folder, ServesAsARun) { EXPECT_NEAR(loss_of(folder.path()), loss, 1e-6); }

TEST_F(Gpt2Folder, HasEmbeddingsAndAReport) {
  EXPECT_EQ(training::Embeddings({folder.path(), models, {}}).row(264).size(), 8);
  training::write_report(models, {{"RUN", folder.path().string()}, {"DATA", text}});
  EXPECT_THAT(folder.read("report.html"), ::testing::HasSubstr("h.0.attn.c_attn.weight"));
}

TEST_F(Gpt2Folder, IsFineTunedIntoARunOfItsOwn) {
  Settings given = {{"DATA", text}, {"val", text},  {"from", folder.path().string()},
                    {"steps", 10},  {"lr", 0.05},   {"output", (folder / "text").string()},
                    {"batch", 2},   {"quiet", true}};
  EXPECT_EQ(training::train(models[0], given).integer("vocabulary"), 265);
  EXPECT_LT(loss_of(folder / "text"), loss - 0.5);

  given.update({{"format", "lines"}, {"output", (folder / "lines").string()}});
  const double on_lines = training::train(models[0], given).real("val_loss");
  EXPECT_NEAR(loss_of(folder / "lines"), on_lines, 1e-6);
}

TEST_F(Gpt2Folder, IsRefusedIfItComputesSomethingElse) {
  write_config(R"("activation_function": "relu",)");
  EXPECT_THAT([&] { loss_of(folder.path()); }, testing::fails_with("config.json", "relu"));
}

}  // namespace
}  // namespace fg::models
