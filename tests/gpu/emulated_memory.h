#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>

namespace fg::testing::emulated {

/// One thread's load or store, of a number or of a vector of them.
struct Access {
  const std::byte* address;
  uint32_t element_bytes, elements;
  bool writes;

  size_t bytes() const { return size_t{element_bytes} * elements; }
};

// Each `fault_in` returns what a card would have against an access, or null.

/// All that is allocated on the emulated GPUs.
class GlobalMemory {
 public:
  std::byte* allocate(size_t bytes);
  void free(std::byte* start);
  const char* fault_in(const Access& access) const;

 private:
  std::map<const std::byte*, const std::byte*> starts_;  // of each allocation, by its end
};

/// A block's shared memory. It knows who has touched each element since the last barrier.
class SharedMemory {
 public:
  std::byte* start() { return bytes_.data(); }
  void begin_block(size_t bytes);
  void pass_barrier() { ++phase_; }
  const char* fault_in(const Access& access, int thread);

 private:
  static constexpr size_t most_bytes = 99 << 10;  // what every card gives a block
  static constexpr int several = -1;

  struct Touch {
    uint32_t phase = 0;
    int thread = several;
  };

  alignas(64) std::array<std::byte, most_bytes> bytes_{};
  std::array<Touch, most_bytes> loads_, stores_;
  size_t size_ = 0;
  uint32_t phase_ = 0;
};

}  // namespace fg::testing::emulated
