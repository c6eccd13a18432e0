#include "training/safetensors.h"

#include <cmath>
#include <random>

#include "tests/fails_with.h"
#include "tests/scratch_folder.h"

namespace fg::training {
namespace {

using fg::testing::fails_with;
using ::testing::ElementsAre;

template <class T>
std::string raw_bytes(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

class Safetensors : public ::testing::Test {
 protected:
  SafetensorsFile open(const std::string& header, const std::string& data = {}) const {
    return SafetensorsFile(
        folder.write("t.safetensors", raw_bytes<uint64_t>({header.size()}) + header + data));
  }

  /// A file with one vector, "w".
  template <class T>
  SafetensorsFile open_vector(std::string_view dtype, const std::vector<T>& values) const {
    return open(fmt::format(R"({{"w": {{"dtype": "{}", "shape": [{}], "data_offsets": [0, {}]}}}})",
                            dtype, values.size(), values.size() * sizeof(T)),
                raw_bytes(values));
  }

  static std::vector<float> weights_of(SafetensorsFile file, int64_t size) {
    std::vector<float> values(size);
    file.read_weights("w", {size}, values.data());
    return values;
  }

  std::filesystem::path save_example() const {
    const std::vector<TensorView> tensors = {{"mask", {ir::DType::boolean, {3}}, mask.data()},
                                             {"w", {ir::DType::f32, {2, 3}}, matrix.data()},
                                             {"step", {ir::DType::i64, {}}, &step}};
    write_safetensors(folder / "example", tensors, {{"note", "å \"quoted\""}});
    return folder / "example";
  }

  fg::testing::ScratchFolder folder;
  std::vector<uint8_t> mask = {1, 0, 1};
  std::vector<float> matrix = {1, 2, 3, 4, 5, 1.0F / 3};
  int64_t step = int64_t{1} << 40;
};

TEST_F(Safetensors, ReadsBackWhatItWroteEvenAfterTheNameIsReplaced) {
  SafetensorsFile file(save_example());
  write_safetensors(file.path(), {});
  EXPECT_EQ(file.metadata(), (Metadata{{"note", "å \"quoted\""}}));
  std::vector<uint8_t> read_mask(3);
  std::vector<float> read_matrix(6);
  int64_t read_step = 0;
  file.read("mask", {ir::DType::boolean, {3}}, read_mask.data());
  file.read("w", {ir::DType::f32, {2, 3}}, read_matrix.data());
  file.read("step", {ir::DType::i64, {}}, &read_step);
  EXPECT_EQ(read_mask, mask);
  EXPECT_EQ(read_matrix, matrix);
  EXPECT_EQ(read_step, step);
  EXPECT_EQ(file.entry("step").offset % 8, 0);
  EXPECT_EQ(file.entry("w").offset % 4, 0);
}

TEST_F(Safetensors, ConvertsEveryWidthOfFloat) {
  EXPECT_THAT(weights_of(open_vector<uint16_t>("F16", {0x3C00, 0xC100, 0x0001, 0x7BFF}), 4),
              ElementsAre(1, -2.5, 0x1p-24, 65504));
  EXPECT_THAT(weights_of(open_vector<uint16_t>("BF16", {0x3F80, 0xC020}), 2), ElementsAre(1, -2.5));
  std::vector<double> many(20'000);
  for (int index = 0; double& value : many) value = index++ / 3.0;
  EXPECT_EQ(weights_of(open_vector("F64", many), 20'000),
            std::vector<float>(many.begin(), many.end()));
}

TEST_F(Safetensors, RefusesUnfitWeightsByName) {
  EXPECT_THAT([&] { weights_of(open_vector<float>("F32", {1, NAN}), 2); },
              fails_with("'w'", "NaN"));
  EXPECT_THAT([&] { weights_of(open_vector<double>("F64", {1e300}), 1); },
              fails_with("'w'", "infinity"));
  EXPECT_THAT([&] { weights_of(open_vector<float>("F32", {1, 2}), 3); },
              fails_with("'w'", "F32[2]", "f32[3]"));
  EXPECT_THAT([&] { weights_of(open_vector<int32_t>("I32", {1}), 1); }, fails_with("'w'", "I32"));
  EXPECT_THAT([&] { weights_of(open("{}"), 1); }, fails_with("no tensor 'w'"));
}

TEST_F(Safetensors, RefusesToSaveANameTwice) {
  const TensorView tensor{"step", {ir::DType::i64, {}}, &step};
  EXPECT_THAT([&] { write_safetensors(folder / "twice", std::vector{tensor, tensor}); },
              fails_with("'step'"));
}

TEST_F(Safetensors, RefusesEveryTruncation) {
  const auto file = save_example();
  const auto size = std::filesystem::file_size(file);
  std::filesystem::resize_file(file, size - 1);
  EXPECT_THAT([&] { SafetensorsFile{file}; }, fails_with("need 35 bytes, but it has 34"));
  for (auto shorter = size - 1; shorter-- > 0;) {
    std::filesystem::resize_file(file, shorter);
    EXPECT_THAT([&] { SafetensorsFile{file}; }, fails_with("example is damaged"));
  }
}

TEST_F(Safetensors, RefusesDamagedHeaders) {
  for (const std::string& header : std::vector<std::string>{
           "[]",
           R"({"w": 1})",
           R"({"__metadata__": {"a": 1}})",
           R"({"w": {"dtype": "F31", "shape": [1], "data_offsets": [0, 4]}})",
           R"({"w": {"dtype": "F32", "shape": [-1, -1], "data_offsets": [0, 4]}})",
           R"({"w": {"dtype": "F32", "shape": [4611686018427387905], "data_offsets": [0, 4]}})",
           R"({"w": {"dtype": "F32", "shape": [1], "data_offsets": [4, 8]}})",
           R"({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]},
               "v": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}})",
           R"({"w": )" + std::string(100'000, '[') + std::string(100'000, ']') + "}",
       }) {
    EXPECT_THAT([&] { open(header, "1234"); }, fails_with("t.safetensors is damaged"));
  }
  EXPECT_THAT([&] { SafetensorsFile{folder / "missing"}; }, fails_with("missing", "No such file"));
  EXPECT_THAT([&] { SafetensorsFile{folder.path()}; }, fails_with("folder"));
}

TEST_F(Safetensors, MutatedFilesLoadOrAreRefused) {
  save_example();
  const std::string original = folder.read("example");
  const std::string_view likely = "0123456789-.e,:\"[]{} ";
  std::mt19937 random(1);
  int refused = 0;
  const int trials = 3000;
  for (int trial = 0; trial < trials; ++trial) {
    std::string bytes = original;
    for (int edits = 1 + random() % 3; edits > 0; --edits) {
      bytes[random() % bytes.size()] =
          random() % 4 == 0 ? random() : likely[random() % likely.size()];
    }
    try {
      SafetensorsFile file(folder.write("mutated", bytes));
      std::vector<float> values(6);
      file.read_weights("w", {2, 3}, values.data());
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, trials / 2);
  EXPECT_LT(refused, trials);
}

}  // namespace
}  // namespace fg::training
