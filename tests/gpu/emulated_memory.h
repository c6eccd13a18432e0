#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

namespace fg::testing::emulated {

/// One thread's load or store, of a number or of a vector of them.
struct Access {
  const std::byte* address;
  uint32_t element_bytes, elements;
  bool writes;

  size_t bytes() const { return size_t{element_bytes} * elements; }
};

/// Who last loaded and stored an element. What happens within one phase has no order.
class History {
 public:
  /// Returns whether this races with another's touch.
  bool add(uint32_t phase, int who, bool writes);

 private:
  static constexpr int several = -1;

  struct Touch {
    uint32_t phase = 0;
    int who = several;
  };
  Touch load_, store_;
};

// Each `fault_in` returns what is wrong with an access, or null.

/// All that is allocated on the emulated GPUs. Its races are between the blocks of a launch.
class GlobalMemory {
 public:
  std::byte* allocate(size_t bytes);
  void free(std::byte* start);
  void begin_launch() { ++phase_; }
  const char* fault_in(const Access& access, int block);

 private:
  static constexpr size_t word = 4;  // smaller elements have no history

  struct Allocation {
    const std::byte* start;
    std::vector<History> words;
  };
  std::map<const std::byte*, Allocation> by_end_;
  uint32_t phase_ = 0;
};

/// A block's shared memory. Its races are between threads, from one barrier to the next.
class SharedMemory {
 public:
  std::byte* start() { return bytes_.data(); }
  void begin_block(size_t bytes);
  void pass_barrier() { ++phase_; }
  const char* fault_in(const Access& access, int thread);

 private:
  static constexpr size_t most_bytes = 99 << 10;  // what every card gives a block

  alignas(64) std::array<std::byte, most_bytes> bytes_{};
  std::array<History, most_bytes> histories_;
  size_t size_ = 0;
  uint32_t phase_ = 0;
};

}  // namespace fg::testing::emulated
