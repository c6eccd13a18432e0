// One block of a GPU at a time, with a fiber for each thread. Each warp runs as far ahead of the
// others as barriers allow.
#pragma once

#include <cstddef>
#include <cstdint>

#include "tests/gpu/emulated_memory.h"

namespace fg::testing::emulated {

struct Kernel {
  void (*thread)(std::byte* const* arguments) = nullptr;
  size_t shared_bytes = 0;
  bool overlaps = false;
};

GlobalMemory& global_memory();
std::byte* shared_memory();

/// Throws for what could hang a card or spoil its results: threads that do not reach a barrier or
/// an instruction of their warp together, a bad access, or a race.
void run_block(const Kernel& kernel, std::byte* const* arguments, int block);

// What a running thread may call.
int thread_number();
int block_number();
uint64_t nanoseconds();
void take_turn();
/// Before each load and store.
void touch(const std::byte* address, uint32_t element_bytes, uint32_t elements, uint32_t writes,
           uint32_t is_shared);
void barrier();
uint32_t exchange(uint32_t mask, uint32_t value, uint32_t flipped, uint32_t last_lane);
uint32_t vote(uint32_t condition);
uint32_t round_pair(float high, float low);
/// PTX's mma.m16n8k8 on tf32, or its mma.m16n8k16 on pairs of bf16: a thread's 4 + 2 registers of
/// the factors, and then its 4 sums.
void multiply_tiles(uint32_t* operands, uint32_t elements_a_register);

}  // namespace fg::testing::emulated
