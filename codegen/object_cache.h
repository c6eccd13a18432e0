#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

namespace fg::codegen {

/// Compiled kernels on disk, in FUSEGRAD_CACHE_DIR or else the user's cache folder. Any number of
/// threads and processes may use it at once. It never fails: what it cannot read or trust is
/// missing, and what it cannot write is dropped.
class ObjectCache {
 public:
  ObjectCache();
  /// Trims the folder to 256 MiB, oldest first, if anything was added.
  ~ObjectCache();

  std::optional<std::string> find(std::string_view key) const;
  void add(std::string_view key, std::string_view object);

 private:
  std::string path_of(std::string_view key) const;

  std::string folder_;
  std::atomic<bool> has_grown_ = false;
};

/// 32 hexadecimal digits that stand for the bytes.
std::string digest(std::string_view bytes);

}  // namespace fg::codegen
