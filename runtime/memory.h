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

  /// A copy of the bytes on another device, where they may change.
  class Mirror {
   public:
    virtual ~Mirror() = default;
    /// Makes `bytes` current, and takes it that the host will write them.
    virtual void hand_back(std::byte* bytes) = 0;
  };

  Memory() = default;
  /// Throws std::bad_alloc. Large blocks cost nothing until they are touched.
  explicit Memory(size_t bytes);
  /// The same, but touching the first cache line past the slack stops the process.
  static Memory guarded(size_t bytes);

  /// The bytes, current until another device next runs a step on them.
  std::byte* data() const;
  size_t size() const { return size_; }
  /// The same bytes from `offset` on, which need not be aligned. Only the CPU may use them.
  Memory from(size_t offset) const;
  /// Null until a device sets it.
  std::shared_ptr<Mirror>& mirror() const { return block_->mirror; }

 private:
  struct Block {
    std::shared_ptr<std::byte> bytes;
    std::shared_ptr<Mirror> mirror;
  };

  std::shared_ptr<Block> block_;  // copies share it
  size_t size_ = 0;
};

}  // namespace fg::runtime
