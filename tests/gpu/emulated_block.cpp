#include "tests/gpu/emulated_block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/context/fiber.hpp>
#include <chrono>
#include <cmath>
#include <cstring>
#include <span>
#include <vector>

#include "ir/error.h"
#include "ir/target.h"

namespace fg::testing::emulated {
namespace {

using boost::context::fiber;
using ir::warp_threads;

constexpr int warps = ir::block_threads / warp_threads;
constexpr size_t most_shared_bytes = 99 << 10;  // what every card gives a block
constexpr size_t guard_bytes = 1 << 10;

enum class Stop : uint8_t { exchange, multiply, barrier, end };

struct Lane {
  fiber self, scheduler;
  Stop stop = Stop::end;
  float* operands = nullptr;
  uint32_t value = 0, flipped = 0;
};

struct BlockState {
  alignas(64) std::array<std::byte, most_shared_bytes + guard_bytes> shared;
  std::array<Lane, ir::block_threads> lanes;
  Thread* thread = nullptr;
  std::byte* const* arguments = nullptr;
  int number = 0, running = 0;
};

/// Never destroyed: its fibers cannot unwind through generated code.
BlockState& state = *new BlockState;

void stop_for(Stop reason) {
  Lane& lane = state.lanes[state.running];
  lane.stop = reason;
  lane.scheduler = std::move(lane.scheduler).resume();
}

fiber start_lane(fiber&& scheduler) {
  state.lanes[state.running].scheduler = std::move(scheduler);
  while (true) {
    state.thread(state.arguments);
    stop_for(Stop::end);
  }
}

/// Factors lose their low 13 bits, and sums are rounded toward zero, as on the tensor cores.
void multiply(std::span<Lane> warp) {
  const auto cut = [](float x) {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & ~0x1fffU);
  };
  double left[16][8], right[8][8];
  for (int lane = 0; lane < warp_threads; ++lane) {
    const float* own = warp[lane].operands;
    for (int i = 0; i < 4; ++i) left[lane / 4 + i % 2 * 8][lane % 4 + i / 2 * 4] = cut(own[i]);
    for (int i = 0; i < 2; ++i) right[lane / 4][lane % 4 + i * 4] = cut(own[4 + i]);
  }
  for (int lane = 0; lane < warp_threads; ++lane) {
    for (int i = 0; i < 4; ++i) {
      float& result = warp[lane].operands[6 + i];
      double sum = result;
      for (int k = 0; k < 8; ++k)
        sum += left[lane / 4 + i / 2 * 8][k] * right[lane % 4 * 2 + i % 2][k];
      result = static_cast<float>(sum);
      if (std::abs(result) > std::abs(sum)) result = std::nextafter(result, 0.0F);
    }
  }
}

/// Up to its next barrier, or its end.
Stop run_warp(int number) {
  const std::span<Lane> warp = std::span(state.lanes).subspan(number * warp_threads, warp_threads);
  while (true) {
    state.running = number * warp_threads;
    for (Lane& lane : warp) {
      if (!lane.self) lane.self = fiber(start_lane);
      lane.self = std::move(lane.self).resume();
      ensure(lane.stop == warp[0].stop, "the threads of a warp went different ways");
      ++state.running;
    }
    if (warp[0].stop >= Stop::barrier) return warp[0].stop;
    if (warp[0].stop == Stop::multiply) {
      multiply(warp);
      continue;
    }
    for (uint32_t lane = 0; lane < warp_threads; ++lane) {
      const uint32_t other = lane ^ warp[lane].flipped;
      if (lane < other) std::swap(warp[lane].value, warp[other].value);
    }
  }
}

}  // namespace

void run_block(Thread* thread, std::byte* const* arguments, int block, size_t shared_bytes) {
  ensure(shared_bytes <= most_shared_bytes, "a block has too much shared memory");
  std::memset(state.shared.data(), 0xff, shared_bytes + guard_bytes);
  state.thread = thread;
  state.arguments = arguments;
  state.number = block;
  const auto in_turn = [&](int i) { return run_warp(block % 2 == 0 ? i : warps - 1 - i); };
  for (Stop stop = Stop::barrier; stop != Stop::end;) {
    stop = in_turn(0);
    for (int i = 1; i < warps; ++i) ensure(in_turn(i) == stop, "a warp missed a barrier");
  }
  ensure(std::ranges::count(std::span(state.shared).subspan(shared_bytes, guard_bytes),
                            std::byte{0xff}) == guard_bytes,
         "a block wrote past its shared memory");
}

std::byte* shared_memory() { return state.shared.data(); }
int thread_number() { return state.running; }
int block_number() { return state.number; }
void barrier() { stop_for(Stop::barrier); }

uint64_t nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

uint32_t exchange(uint32_t /*mask*/, uint32_t value, uint32_t flipped, uint32_t /*last_lane*/) {
  Lane& lane = state.lanes[state.running];
  lane.value = value;
  lane.flipped = flipped;
  stop_for(Stop::exchange);
  return lane.value;
}

void multiply_tiles(float* operands) {
  state.lanes[state.running].operands = operands;
  stop_for(Stop::multiply);
}

}  // namespace fg::testing::emulated
