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

bool History::add(uint32_t phase, int who, bool writes) {
  const auto is_anothers = [&](Touch touch) { return touch.phase == phase && touch.who != who; };
  const bool races = is_anothers(store_) || (writes && is_anothers(load_));
  Touch& last = writes ? store_ : load_;
  last = {phase, is_anothers(last) ? several : who};
  return races;
}

std::byte* GlobalMemory::allocate(size_t bytes) {
  auto* start = static_cast<std::byte*>(operator new(bytes, allocation_alignment));
  std::memset(start, 0xff, bytes);
  by_end_[start + bytes] = {start, std::vector<History>(bytes / word)};
  return start;
}

void GlobalMemory::free(std::byte* start) {
  by_end_.erase(by_end_.upper_bound(start));
  operator delete(start, allocation_alignment);
}

const char* GlobalMemory::fault_in(const Access& access, int block) {
  const auto found = by_end_.lower_bound(access.address + access.bytes());
  if (found == by_end_.end() || access.address < found->second.start)
    return "an access is outside every allocation";
  History* words = found->second.words.data() + (access.address - found->second.start) / word;
  for (size_t i = 0; access.element_bytes >= word && i < access.bytes() / word; ++i) {
    if (words[i].add(phase_, block, access.writes)) return "two blocks race in global memory";
  }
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
  History* first = &histories_[access.address - start()];
  for (size_t byte = 0; byte < access.bytes(); byte += access.element_bytes) {
    if (first[byte].add(phase_, thread, access.writes)) return "two threads race in shared memory";
  }
  return alignment_fault(access);
}

}  // namespace fg::testing::emulated
