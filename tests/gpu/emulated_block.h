// One block of a GPU at a time, with a fiber for each thread. Each warp runs as far ahead of the
// others as barriers allow, so one that is missing changes the results.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fg::testing::emulated {

using Thread = void(std::byte* const* arguments);

/// Throws if threads that must meet do not, or write past their shared memory.
void run_block(Thread* thread, std::byte* const* arguments, int block, size_t shared_bytes);

// What a running thread may call.
std::byte* shared_memory();
int thread_number();
int block_number();
uint64_t nanoseconds();
void barrier();
uint32_t exchange(uint32_t mask, uint32_t value, uint32_t flipped, uint32_t last_lane);
/// PTX's mma.m16n8k8 on tf32: a thread's 4 + 2 elements of the factors, and then its 4 sums.
void multiply_tiles(float* operands);

}  // namespace fg::testing::emulated
