#include "runtime/platform.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <new>
#include <string>
#include <system_error>
#include <vector>

namespace fg::runtime {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view unfinished_extension = ".unfinished";

std::atomic<bool> stop_flag = false;
std::atomic<bool> interrupted = false;
std::atomic<int> core_share = INT_MAX;

/// The cores on which a process may run. The id 0 is this thread.
class Affinity {
 public:
  explicit Affinity(pid_t id) { sched_getaffinity(id, sizeof mask_, mask_.data()); }
  int cores() const { return std::max(1, CPU_COUNT_S(sizeof mask_, mask_.data())); }
  void adopt() const { sched_setaffinity(0, sizeof mask_, mask_.data()); }

 private:
  std::array<cpu_set_t, 8> mask_{};  // one set holds 1,024 cores, and Linux allows 8,192
};

/// The folders whose files limit this process: its cgroup and those above it, in version 2's one
/// tree and in version 1's tree for `controller`.
std::vector<fs::path> cgroup_folders(const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream memberships("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(memberships, id, ':') &&
                                           std::getline(memberships, controllers, ':') &&
                                           std::getline(memberships, group);) {
    const bool listed = ("," + controllers + ",").find("," + controller + ",") != std::string::npos;
    if (!listed && !controllers.empty()) continue;
    folders.push_back(fs::path("/sys/fs/cgroup") / controllers);
    for (const fs::path& part : fs::path(group).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

/// The positive numbers that the files start with. "max" and -1, which mean no limit, give none.
std::vector<int64_t> read_limits(const fs::path& folder, std::initializer_list<const char*> files) {
  std::vector<int64_t> numbers;
  for (const char* file : files) {
    std::ifstream in(folder / file);
    for (int64_t number = 0; in >> number && number > 0;) numbers.push_back(number);
  }
  return numbers;
}

int within_quota(int64_t cores) {
  for (const fs::path& folder : cgroup_folders("cpu")) {
    const auto quota = read_limits(folder, {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"});
    // Rounding up would leave threads spinning while the one they wait for is throttled.
    if (quota.size() == 2) cores = std::clamp<int64_t>(quota[0] / quota[1], 1, cores);
  }
  return static_cast<int>(cores);
}

/// An open file whose failures name `subject`.
class Descriptor {
 public:
  Descriptor(const fs::path& path, int flags, std::string subject)
      : subject_(std::move(subject)), number_(open(path.c_str(), flags | O_CLOEXEC, 0666)) {
    check(number_);
  }
  Descriptor(const Descriptor&) = delete;
  ~Descriptor() { close(number_); }

  void write_all(std::string_view bytes) const {
    while (!bytes.empty()) bytes.remove_prefix(check(write(number_, bytes.data(), bytes.size())));
  }

  /// Some file systems cannot sync a folder, and say EINVAL.
  void sync() const {
    if (fsync(number_) != 0 && errno != EINVAL) check(-1);
  }

  bool try_lock() const {
    if (flock(number_, LOCK_EX | LOCK_NB) == 0) return true;
    if (errno != EWOULDBLOCK) check(-1);
    return false;
  }

  int64_t check(int64_t result) const {
    if (result < 0) throw std::system_error(errno, std::generic_category(), subject_);
    return result;
  }

 private:
  std::string subject_;
  int number_;
};

void request_stop(int signal) {
  stop_flag = true;
  if (signal != SIGINT || !interrupted.exchange(true)) return;
  std::signal(SIGINT, SIG_DFL);
  std::raise(SIGINT);
}

}  // namespace

int usable_cores() { return within_quota(std::min<int>(Affinity(0).cores(), core_share)); }

void share_cores(int processes, bool may_unbind) {
  const Affinity parent(getppid());
  const int own = Affinity(0).cores();
  core_share = std::max(1, within_quota(std::max(own, parent.cores())) / processes);
  if (may_unbind && own < core_share) parent.adopt();
}

int64_t usable_memory() {
  int64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  for (const fs::path& folder : cgroup_folders("memory")) {
    for (int64_t limit : read_limits(folder, {"memory.max", "memory.limit_in_bytes"})) {
      bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

CacheSizes cache_sizes() {
  // The C library knows no sizes on AArch64 and in some virtual machines.
  const auto size_or = [](int name, int64_t typical) {
    const int64_t bytes = sysconf(name);
    return bytes > 0 ? bytes : typical;
  };
  return {size_or(_SC_LEVEL1_DCACHE_SIZE, 32 << 10), size_or(_SC_LEVEL2_CACHE_SIZE, 512 << 10),
          size_or(_SC_LEVEL3_CACHE_SIZE, 8 << 20)};
}

std::shared_ptr<std::byte> map_pages(size_t bytes) {
  // Only an aligned range can become a huge page, so map one more and skip to its start.
  constexpr size_t huge_page = 2 << 20;
  size_t space = bytes + huge_page;
  void* start = mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  const auto unmap = [start, space](std::byte*) { munmap(start, space); };
  std::align(huge_page, bytes, start, space);
  madvise(start, bytes, MADV_HUGEPAGE);
  return {static_cast<std::byte*>(start), unmap};
}

std::shared_ptr<std::byte> map_before_guard_page(size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE), usable = (bytes + page - 1) / page * page;
  void* start = mmap(nullptr, usable + page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  const std::shared_ptr<void> mapping(start, [=](void*) { munmap(start, usable + page); });
  if (mprotect(start, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  return {mapping, static_cast<std::byte*>(start) + usable - bytes};
}

void release_pages(std::span<std::byte> bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  void* start = bytes.data();
  size_t size = bytes.size();
  if (std::align(page, page, start, size)) madvise(start, size / page * page, MADV_DONTNEED);
}

void replace_file(const fs::path& file, const std::function<void(const WriteBytes&)>& fill) {
  const std::string subject = "cannot write " + file.string();
  // Process ids repeat among containers that share a folder.
  uint64_t nonce = 0;
  if (getentropy(&nonce, sizeof nonce) != 0) {
    throw std::system_error(errno, std::generic_category(), subject);
  }
  const fs::path unfinished =
      file.string() + "." + std::to_string(nonce) + std::string(unfinished_extension);
  const Descriptor out(unfinished, O_WRONLY | O_CREAT | O_EXCL, subject);
  try {
    fill([&](std::string_view bytes) { out.write_all(bytes); });
    out.sync();
    out.check(rename(unfinished.c_str(), file.c_str()));
  } catch (...) {
    unlink(unfinished.c_str());
    throw;
  }
  Descriptor(fs::absolute(file).parent_path(), O_RDONLY, subject).sync();
}

void replace_file(const fs::path& file, std::string_view bytes) {
  replace_file(file, [&](const WriteBytes& write) { write(bytes); });
}

std::function<void*(const char*)> load_library(const char* name) {
  void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL);
  if (!library) throw std::runtime_error(dlerror());
  return [library](const char* function) { return dlsym(library, function); };
}

void remove_unfinished_files(const fs::path& folder) {
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (file.extension() == unfinished_extension) fs::remove(file);
  }
}

Lock try_lock(const fs::path& path) {
  auto file = std::make_shared<Descriptor>(path, O_RDONLY, "cannot lock " + path.string());
  return file->try_lock() ? file : nullptr;
}

std::optional<int> terminal_width() {
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : 80;
}

void catch_stop_signals() {
  stop_flag = interrupted = false;
  for (int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // What nohup told us to ignore stays ignored.
    if (std::signal(signal, request_stop) == SIG_IGN && signal == SIGHUP) {
      std::signal(signal, SIG_IGN);
    }
  }
  for (int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

bool stop_requested() { return stop_flag; }

void at_successful_exit(int (*action)()) {
  const auto call = [](int status, void* function) {
    if (status == 0) reinterpret_cast<int (*)()>(function)();
  };
  on_exit(call, reinterpret_cast<void*>(action));
}

void reserve_standard_streams() {
  // A new descriptor always gets the lowest free number.
  int number = 0;
  do {
    number = open("/dev/null", O_RDWR);
  } while (number >= 0 && number <= STDERR_FILENO);
  if (number >= 0) close(number);
}

}  // namespace fg::runtime
