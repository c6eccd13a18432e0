// Everything that fusegrad asks of the operating system beyond the standard library.
// Failures are std::system_error, with a message that names the file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

namespace fg::runtime {

/// The cores that this process may use: its affinity mask, capped by its cgroup's CPU quota.
int usable_cores();

/// Caps `usable_cores` at an even share, among so many processes, of the parent process's cores.
/// With `may_unbind`, an affinity mask that is narrower than that share gives way to the parent's.
void share_cores(int processes, bool may_unbind);

/// The bytes that this process may use: physical memory, capped by its cgroup's limit.
int64_t usable_memory();

/// Bytes of data cache. The first two levels are for one core.
struct CacheSizes {
  int64_t l1 = 0, l2 = 0, l3 = 0;
};

CacheSizes cache_sizes();

/// Zeroed pages, huge where the system allows, that cost nothing until they are touched.
/// Throws std::bad_alloc.
std::shared_ptr<std::byte> map_pages(size_t bytes);

/// Zeroed bytes that end where a page begins that may be neither read nor written.
std::shared_ptr<std::byte> map_before_guard_page(size_t bytes);

/// Gives the system back the whole pages among these bytes, which then read as zeros.
void release_pages(std::span<std::byte> bytes);

/// Loads a shared library for the life of the process, and returns a way to look up its functions,
/// which gives null for a missing one. Throws std::runtime_error with the loader's message.
std::function<void*(const char*)> load_library(const char* name);

/// Appends bytes to the file that is being written.
using WriteBytes = std::function<void(std::string_view)>;

/// Replaces a file by what `fill` writes. Whenever the process or the power fails, the name holds
/// all of the old bytes or all of the new. Any number of processes may do this at once.
void replace_file(const std::filesystem::path& file,
                  const std::function<void(const WriteBytes&)>& fill);
void replace_file(const std::filesystem::path& file, std::string_view bytes);

/// Deletes what killed writers left of `replace_file` in a folder that nobody is writing to.
void remove_unfinished_files(const std::filesystem::path& folder);

/// An advisory lock. It ends with its last copy or with the process, so it is never stale.
using Lock = std::shared_ptr<const void>;

/// Locks an existing file or folder, or returns null if someone else has.
Lock try_lock(const std::filesystem::path& path);

/// The columns of the terminal behind standard error, or nothing if it is not one.
std::optional<int> terminal_width();

/// From now on SIGINT, SIGTERM and SIGHUP only request a stop, though a second SIGINT kills.
/// Writing to a closed pipe or past a file size limit fails instead of killing.
void catch_stop_signals();

bool stop_requested();

/// Calls `action` when the process exits, if its status is 0.
void at_successful_exit(int (*action)());

/// Points closed standard streams at the null device, so that no file opened later takes their
/// place and receives messages.
void reserve_standard_streams();

}  // namespace fg::runtime
