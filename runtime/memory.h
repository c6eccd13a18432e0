#pragma once

#include <cstddef>
#include <memory>

namespace fg::runtime {

/// Zeroed bytes that kernels can work on: aligned to a cache line, and followed by slack, because
/// vector loads run past the end of a row instead of being masked.
class Memory {
 public:
  static constexpr size_t alignment = 64;
  static constexpr size_t slack = 1024;

  Memory() = default;
  /// Throws std::bad_alloc. Large blocks cost nothing until they are touched.
  explicit Memory(size_t bytes);

  std::byte* data() const { return bytes_.get(); }
  size_t size() const { return size_; }

 private:
  std::shared_ptr<std::byte> bytes_;  // copies share the bytes
  size_t size_ = 0;
};

}  // namespace fg::runtime
