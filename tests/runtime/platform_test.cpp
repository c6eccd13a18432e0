#include "runtime/platform.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <system_error>

#include "runtime/memory.h"
#include "tests/scratch_folder.h"

namespace fg::runtime {
namespace {

using fg::testing::ScratchFolder;
using ::testing::ExitedWithCode;
using ::testing::HasSubstr;
using ::testing::KilledBySignal;
using ::testing::ThrowsMessage;

int64_t files_in(const ScratchFolder& folder) {
  return std::distance(std::filesystem::directory_iterator(folder.path()), {});
}

TEST(Memory, IsAlignedAndZeroedThroughItsSlack) {
  for (size_t bytes : {0, 1, 1000, 3 << 20}) {
    const Memory memory(bytes);
    EXPECT_EQ(memory.size(), bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(memory.data()) % Memory::alignment, 0);
    EXPECT_EQ(std::count(memory.data(), memory.data() + bytes + Memory::slack, std::byte{0}),
              bytes + Memory::slack);
  }
}

TEST(Memory, RefusesImpossibleSizes) {
  EXPECT_THROW(Memory(size_t{1} << 60), std::bad_alloc);
  EXPECT_THROW(Memory(SIZE_MAX), std::bad_alloc);
}

TEST(Platform, DescribesTheMachine) {
  EXPECT_GT(usable_memory(), 1 << 20);
  EXPECT_GT(cache_sizes().l1, 0);
  EXPECT_GT(cache_sizes().l2, cache_sizes().l1);
}

TEST(Platform, CoresFollowTheAffinityMask) {
  const auto cores_when_pinned = [] {
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    return usable_cores();
  };
  EXPECT_EXIT(_exit(cores_when_pinned()), ExitedWithCode(1), "");
}

TEST(ReplaceFile, ShowsTheOldBytesUntilItIsDone) {
  const ScratchFolder folder;
  replace_file(folder.write("a", "old"), [&](const WriteBytes& write) {
    write("ne");
    write("w");
    EXPECT_EQ(folder.read("a"), "old");
  });
  EXPECT_EQ(folder.read("a"), "new");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(ReplaceFile, KeepsTheOldBytesWhenKilled) {
  const ScratchFolder folder;
  const auto die_halfway = [](const WriteBytes& write) {
    write("ne");
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(replace_file(folder.write("a", "old"), die_halfway), KilledBySignal(SIGKILL), "");
  EXPECT_EQ(files_in(folder), 2);
  remove_unfinished_files(folder.path());
  EXPECT_EQ(files_in(folder), 1);
  EXPECT_EQ(folder.read("a"), "old");
}

TEST(ReplaceFile, KeepsTheOldBytesWhenOutOfRoom) {
  const ScratchFolder folder;
  const auto write_too_much = [file = folder.write("a", "old")] {
    catch_stop_signals();
    const rlimit limit{1000, 1000};
    setrlimit(RLIMIT_FSIZE, &limit);
    try {
      replace_file(file, std::string(2000, 'x'));
    } catch (const std::system_error& error) {
      _exit(error.code().value());
    }
  };
  EXPECT_EXIT(write_too_much(), ExitedWithCode(EFBIG), "");
  EXPECT_EQ(folder.read("a"), "old");
  EXPECT_EQ(files_in(folder), 1);
}

TEST(ReplaceFile, NamesTheFileThatItCannotWrite) {
  const ScratchFolder folder;
  EXPECT_THAT([&] { replace_file(folder / "missing/a", "new"); },
              ThrowsMessage<std::system_error>(HasSubstr("missing/a: No such file")));
}

TEST(Lock, HasOneHolderAndDiesWithItsProcess) {
  const ScratchFolder folder;
  Lock lock = try_lock(folder.path());
  EXPECT_TRUE(lock);
  EXPECT_FALSE(try_lock(folder.path()));
  lock.reset();
  const auto die_holding = [&] {
    if (const Lock held = try_lock(folder.path())) std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_holding(), KilledBySignal(SIGKILL), "");
  EXPECT_TRUE(try_lock(folder.path()));
}

TEST(Signals, RequestAStop) {
  const auto stops_after = [](std::initializer_list<int> signals) {
    std::signal(SIGHUP, SIG_DFL);  // the tests may run under nohup
    catch_stop_signals();
    for (int signal : signals) std::raise(signal);
    _exit(stop_requested());
  };
  for (int signal : {SIGINT, SIGTERM, SIGHUP}) {
    EXPECT_EXIT(stops_after({signal}), ExitedWithCode(1), "");
  }
  EXPECT_EXIT(stops_after({SIGPIPE}), ExitedWithCode(0), "");
  EXPECT_EXIT(stops_after({SIGINT, SIGINT}), KilledBySignal(SIGINT), "");
}

TEST(StandardStreams, NoFileTakesAClosedOnesPlace) {
  const ScratchFolder folder;
  const auto log_while_saving = [&] {
    close(STDERR_FILENO);
    reserve_standard_streams();
    replace_file(folder / "a", [](const WriteBytes&) { std::fputs("progress", stderr); });
    _exit(terminal_width().value_or(0));
  };
  EXPECT_EXIT(log_while_saving(), ExitedWithCode(0), "");
  EXPECT_EQ(std::filesystem::file_size(folder / "a"), 0);
}

}  // namespace
}  // namespace fg::runtime
