#include "codegen/object_cache.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/BLAKE3.h>
#include <llvm/Support/CachePruning.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Path.h>
#include <llvm/Support/raw_ostream.h>

#include <cstdio>
#include <cstdlib>

namespace fg::codegen {
namespace {

constexpr size_t digest_bytes = 16;
constexpr uint64_t most_cache_bytes = 256 << 20;

/// Stands before the object in its file, and ties it to its key.
std::string seal_of(std::string_view key, std::string_view object) {
  return digest(std::string(key).append(object));
}

}  // namespace

std::string digest(std::string_view bytes) {
  return llvm::toHex(llvm::BLAKE3::hash<digest_bytes>(llvm::arrayRefFromStringRef(bytes)),
                     /*LowerCase=*/true);
}

ObjectCache::ObjectCache() {
  llvm::SmallString<0> home;
  if (const char* chosen = std::getenv("FUSEGRAD_CACHE_DIR"); chosen && *chosen) {
    folder_ = chosen;
  } else if (llvm::sys::path::cache_directory(home)) {
    llvm::sys::path::append(home, "fusegrad");
    folder_ = std::string(home);
  }
}

ObjectCache::~ObjectCache() {
  if (!has_grown_) return;
  llvm::CachePruningPolicy policy;
  policy.Interval = std::chrono::minutes(1);
  policy.Expiration = std::chrono::days(90);
  policy.MaxSizePercentageOfAvailableSpace = 0;
  policy.MaxSizeBytes = most_cache_bytes;
  policy.MaxSizeFiles = 20'000;  // pruning looks at each of them
  llvm::pruneCache(folder_, policy);
}

/// LLVM prunes only the files with this prefix.
std::string ObjectCache::path_of(std::string_view key) const {
  return folder_ + "/llvmcache-" + std::string(key);
}

std::optional<std::string> ObjectCache::find(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const auto file =
      llvm::MemoryBuffer::getFile(path_of(key), /*IsText=*/false,
                                  /*RequiresNullTerminator=*/false, /*IsVolatile=*/true);
  if (!file) return std::nullopt;
  const llvm::StringRef bytes = (*file)->getBuffer(), object = bytes.substr(2 * digest_bytes);
  return bytes.starts_with(seal_of(key, object)) ? std::optional(object.str()) : std::nullopt;
}

void ObjectCache::add(std::string_view key, std::string_view object) {
  using llvm::sys::fs::perms;
  if (folder_.empty() || llvm::sys::fs::create_directories(folder_, true, perms::owner_all)) return;
  // A reader sees all of an entry or none. LLVM's own temporary files would do that too, but they
  // take over the host program's signals, and each stays on a list for ever.
  namespace fs = llvm::sys::fs;
  int descriptor = 0;
  llvm::SmallString<0> unfinished;
  if (fs::createUniqueFile(path_of("%%%%%%%%%%%%"), descriptor, unfinished)) return;
  llvm::raw_fd_ostream file(descriptor, /*shouldClose=*/true);
  file << seal_of(key, object) << object;
  file.close();
  if (file.has_error() || fs::rename(unfinished, path_of(key))) std::remove(unfinished.c_str());
  file.clear_error();  // a stream that still holds an error ends the process
  has_grown_ = true;
}

}  // namespace fg::codegen
