// What compiling leaves on disk: the cache of kernels, and their names for a profiler.
#include <fusegrad/fusegrad.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <future>

#include "codegen/object_cache.h"
#include "codegen/targets.h"
#include "tests/scratch_folder.h"

namespace fg::testing {
namespace {

namespace fs = std::filesystem;

class KernelCache : public ::testing::Test {
 protected:
  KernelCache() { use(folder.path()); }
  ~KernelCache() override { use(usual_); }

  static void use(const fs::path& path) { setenv("FUSEGRAD_CACHE_DIR", path.c_str(), 1); }

  /// Compiles one kernel, and checks what it computes.
  static void multiply_by(float factor, const char* target = "native") {
    const std::vector<float> ones(100, 1);
    const Tensor x = Graph().table("x", ones, {100});
    EXPECT_EQ(compile(x * factor, {.target = target})().front().to_vector(),
              std::vector<float>(100, factor));
  }

  std::vector<std::string> entries() const {
    std::vector<std::string> names;
    for (const fs::path& file : fs::directory_iterator(folder.path())) {
      if (file.filename().string().starts_with("llvmcache-")) names.push_back(file.filename());
    }
    return names;
  }

  ScratchFolder folder;

 private:
  std::string usual_ = std::getenv("FUSEGRAD_CACHE_DIR");
};

TEST_F(KernelCache, AnEntryIsUsedAgain) {
  multiply_by(2);
  const fs::path entry = folder / entries().at(0);
  const auto long_ago = fs::last_write_time(entry) - std::chrono::hours(24);
  fs::last_write_time(entry, long_ago);
  multiply_by(2);
  EXPECT_EQ(entries().size(), 1);
  EXPECT_TRUE(fs::last_write_time(entry) == long_ago);
}

TEST_F(KernelCache, DamagedTruncatedAndForeignEntriesAreReplaced) {
  multiply_by(3);
  const std::string foreign = folder.read(entries().at(0));
  fs::remove(folder / entries().at(0));
  multiply_by(2);
  const std::string name = entries().at(0), sound = folder.read(name);
  std::string flipped = sound;
  flipped[flipped.size() / 2] ^= 1;
  for (const std::string& bytes : {flipped, sound.substr(0, sound.size() - 1), sound.substr(0, 5),
                                   std::string(), sound + "more", foreign}) {
    folder.write(name, bytes);
    multiply_by(2);
    EXPECT_TRUE(folder.read(name) == sound);
  }
}

TEST_F(KernelCache, EachTargetHasItsOwnEntries) {
  if (codegen::make_target("native").cpu == codegen::make_target("generic").cpu) {
    GTEST_SKIP() << "this processor runs one target";
  }
  multiply_by(2, "native");
  multiply_by(2, "generic");
  EXPECT_EQ(entries().size(), 2);
}

TEST_F(KernelCache, CompilingWorksWhereNothingCanBeWritten) {
  multiply_by(2);
  fs::permissions(folder.path(), fs::perms::owner_write, fs::perm_options::remove);
  multiply_by(2);
  multiply_by(3);
  fs::permissions(folder.path(), fs::perms::owner_write, fs::perm_options::add);
  // Root may write to any folder, but cannot make one inside a file.
  use(folder.write("file", "text") / "cache");
  multiply_by(4);
  EXPECT_EQ(folder.read("file"), "text");
}

TEST_F(KernelCache, AFullDiskLeavesNoPartOfAnEntry) {
  // A limit on the size of files makes a write fail halfway, as a full disk does.
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small{100, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  multiply_by(2);
  setrlimit(RLIMIT_FSIZE, &usual);
  std::signal(SIGXFSZ, handler);
  EXPECT_THAT(entries(), ::testing::IsEmpty());
}

TEST_F(KernelCache, ReadersSeeWholeEntriesWhileOthersWrite) {
  const auto object = [](char byte) { return std::string(100'000, byte); };
  const auto write_and_read = [&](char byte) {
    codegen::ObjectCache cache;
    for (int i = 0; i < 50; ++i) {
      cache.add("key", object(byte));
      const std::string found = cache.find("key").value_or("missing");
      ASSERT_TRUE(found == object(found[0])) << found.substr(0, 10);
    }
  };
  std::vector<std::future<void>> writers;
  for (const char byte : std::string("abcd")) {
    writers.push_back(std::async(std::launch::async, write_and_read, byte));
  }
  for (std::future<void>& writer : writers) writer.get();
  EXPECT_EQ(entries().size(), 1);
}

TEST_F(KernelCache, IsTrimmedWithoutTouchingOtherFiles) {
  for (const char* name : {"llvmcache-old", "notes"}) {
    fs::resize_file(folder.write(name, ""), 300 << 20);  // sparse
  }
  multiply_by(2);
  EXPECT_FALSE(exists(folder / "llvmcache-old"));
  EXPECT_TRUE(exists(folder / "notes"));
}

TEST_F(KernelCache, KernelsAreNamedForPerfOnlyOnRequest) {
  const fs::path map = fmt::format("/tmp/perf-{}.map", getpid());
  fs::remove(map);
  multiply_by(2);
  EXPECT_FALSE(exists(map));
  setenv("FUSEGRAD_SYMBOLS", "1", 1);
  multiply_by(2);
  unsetenv("FUSEGRAD_SYMBOLS");
  uint64_t address = 0, size = 0;
  std::string name;
  std::ifstream(map) >> std::hex >> address >> size >> name;
  fs::remove(map);
  EXPECT_GT(address, 0);
  EXPECT_GT(size, 0);
  EXPECT_THAT(name, ::testing::StartsWith("fg_mul_"));
}

}  // namespace
}  // namespace fg::testing
