#include "passes/pipeline.h"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <set>

namespace fg::testing {
namespace {

/// The last of the passes that a golden file runs.
std::string subject_of(const std::filesystem::path& file) {
  std::ifstream words(file);
  std::string word;
  while (words >> word && word != "--passes") {
  }
  words >> word;
  return word.substr(word.rfind(',') + 1);
}

TEST(Pipeline, EveryPassHasAGoldenFile) {
  std::set<std::string, std::less<>> subjects;
  for (const auto& entry :
       std::filesystem::directory_iterator(FUSEGRAD_SOURCE_DIR "/tests/golden")) {
    if (entry.path().extension() == ".ir") subjects.insert(subject_of(entry));
  }
  for (const passes::Pass& pass : passes::pipeline()) {
    EXPECT_TRUE(subjects.contains(pass.name)) << "no file in tests/golden ends with " << pass.name;
  }
}

}  // namespace
}  // namespace fg::testing
