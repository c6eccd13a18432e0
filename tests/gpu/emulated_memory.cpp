#include "tests/gpu/emulated_memory.h"

#include <cstring>
#include <new>

#include "ir/error.h"

namespace fg::testing::emulated {
namespace {

constexpr std::align_val_t allocation_alignment{256};

const char* alignment_fault(const Access& access) {
  const bool is_aligned = (reinterpret_cast<uintptr_t>(access.address) & (access.bytes() - 1)) == 0;
  return is_aligned ? nullptr : "an access is not aligned to its size";
}

}  // namespace

std::byte* GlobalMemory::allocate(size_t bytes) {
  auto* start = static_cast<std::byte*>(operator new(bytes, allocation_alignment));
  std::memset(start, 0xff, bytes);
  starts_[start + bytes] = start;
  return start;
}

void GlobalMemory::free(std::byte* start) {
  starts_.erase(starts_.upper_bound(start));
  operator delete(start, allocation_alignment);
}

const char* GlobalMemory::fault_in(const Access& access) const {
  const auto found = starts_.lower_bound(access.address + access.bytes());
  if (found == starts_.end() || access.address < found->second)
    return "an access is outside every allocation";
  return alignment_fault(access);
}

void SharedMemory::begin_block(size_t bytes) {
  ensure(bytes <= most_bytes, "a block has too much shared memory");
  size_ = bytes;
  std::memset(start(), 0xff, bytes);
  pass_barrier();
}

const char* SharedMemory::fault_in(const Access& access, int thread) {
  if (access.address < start() || access.address + access.bytes() > start() + size_)
    return "an access is outside the block's shared memory";
  const auto is_anothers = [&](Touch touch) {
    return touch.phase == phase_ && touch.thread != thread;
  };
  for (size_t element = 0; element < access.elements; ++element) {
    const size_t byte = access.address - start() + element * access.element_bytes;
    if (is_anothers(stores_[byte]) || (access.writes && is_anothers(loads_[byte])))
      return "two threads race in shared memory";
    Touch& last = (access.writes ? stores_ : loads_)[byte];
    last = {phase_, is_anothers(last) ? several : thread};
  }
  return alignment_fault(access);
}

}  // namespace fg::testing::emulated
