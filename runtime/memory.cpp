#include "runtime/memory.h"

#include <cstdint>
#include <cstring>
#include <new>

#include "runtime/platform.h"

namespace fg::runtime {
namespace {

/// Smaller blocks come from the heap, where they waste no pages and sanitizers can watch them.
constexpr size_t smallest_mapped_block = 1 << 20;

std::shared_ptr<std::byte> allocate_on_heap(size_t bytes) {
  constexpr std::align_val_t alignment{Memory::alignment};
  auto* block = static_cast<std::byte*>(operator new(bytes, alignment));
  std::memset(block, 0, bytes);
  return {block, [](std::byte* start) { operator delete(start, alignment); }};
}

}  // namespace

Memory::Memory(size_t bytes) : block_(std::make_shared<Block>()), size_(bytes) {
  if (bytes > PTRDIFF_MAX) throw std::bad_alloc();
  block_->bytes =
      bytes < smallest_mapped_block ? allocate_on_heap(bytes + slack) : map_pages(bytes + slack);
}

Memory Memory::guarded(size_t bytes) {
  Memory memory;
  memory.block_ = std::make_shared<Block>();
  memory.block_->bytes =
      map_before_guard_page((bytes + alignment - 1) / alignment * alignment + slack);
  memory.size_ = bytes;
  return memory;
}

Memory Memory::from(size_t offset) const {
  Memory rest;
  rest.block_ = std::make_shared<Block>(Block{{block_->bytes, data() + offset}});
  rest.size_ = size_ - offset;
  return rest;
}

std::byte* Memory::data() const {
  if (!block_) return nullptr;
  if (block_->mirror) block_->mirror->hand_back(block_->bytes.get());
  return block_->bytes.get();
}

}  // namespace fg::runtime
