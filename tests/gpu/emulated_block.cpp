#include "tests/gpu/emulated_block.h"

#include <algorithm>
#include <array>
#include <bit>
#include <boost/context/fiber.hpp>
#include <chrono>
#include <cmath>
#include <span>
#include <vector>

#include "ir/error.h"
#include "ir/target.h"

namespace fg::testing::emulated {
namespace {

using boost::context::fiber;
using ir::warp_threads;

constexpr int warps = ir::block_threads / warp_threads;

struct Lane;
using Warp = std::span<Lane>;

/// Why a thread waits, and at which instruction. Without `together` it waits for its whole block.
struct Stop {
  const void* site = nullptr;  // null at the thread's end
  void (*together)(Warp) = nullptr;
};

struct Lane {
  fiber self, scheduler;
  Stop stop;
  bool has_turn = false;
  uint32_t* operands = nullptr;
  uint32_t value = 0, parameter = 0;
};

struct BlockState {
  GlobalMemory global;
  SharedMemory shared;
  std::array<Lane, ir::block_threads> lanes;
  std::vector<fiber> abandoned;  // in the middle of a block that failed
  Kernel kernel;
  std::byte* const* arguments = nullptr;
  int number = 0, running = 0;
  const char* fault = nullptr;
};

/// Never destroyed: its fibers cannot unwind through generated code.
BlockState& state = *new BlockState;

Lane& running_lane() { return state.lanes[state.running]; }

void stop_at(Stop stop) {
  Lane& lane = running_lane();
  lane.stop = stop;
  lane.scheduler = std::move(lane.scheduler).resume();
}

fiber start_lane(fiber&& scheduler) {
  running_lane().scheduler = std::move(scheduler);
  while (true) {
    running_lane().has_turn = !state.kernel.overlaps;
    state.kernel.thread(state.arguments);
    stop_at({});
  }
}

void give_up_on(const char* fault) {
  if (!fault) return;
  for (Lane& lane : state.lanes) state.abandoned.push_back(std::move(lane.self));
  fail("in block {}, {}", state.number, fault);
}

void exchange_values(Warp warp) {
  for (uint32_t lane = 0; lane < warp_threads; ++lane) {
    const uint32_t other = lane ^ warp[lane].parameter;
    if (lane < other) std::swap(warp[lane].value, warp[other].value);
  }
}

void count_votes(Warp warp) {
  uint32_t bits = 0;
  for (int lane = 0; lane < warp_threads; ++lane) bits |= warp[lane].value << lane;
  for (Lane& lane : warp) lane.value = bits;
}

/// A tf32 is a float without its low 13 bits. The low half of a pair comes first in depth. Sums are
/// rounded toward zero, as on the tensor cores.
void multiply(Warp warp) {
  const int packed = static_cast<int>(warp[0].parameter);
  const auto element = [&](uint32_t bits, int which) {
    return std::bit_cast<float>(packed == 1  ? bits & ~0x1fffU
                                : which == 0 ? bits << 16
                                             : bits & ~0xffffU);
  };
  double left[16][16], right[8][16];
  for (int lane = 0; lane < warp_threads; ++lane) {
    const uint32_t* own = warp[lane].operands;
    for (int which = 0; which < packed; ++which) {
      const auto step = [&](int half) { return (lane % 4 + 4 * half) * packed + which; };
      for (int i = 0; i < 4; ++i) left[lane / 4 + i % 2 * 8][step(i / 2)] = element(own[i], which);
      for (int i = 0; i < 2; ++i) right[lane / 4][step(i)] = element(own[4 + i], which);
    }
  }
  for (int lane = 0; lane < warp_threads; ++lane) {
    for (int i = 0; i < 4; ++i) {
      double sum = std::bit_cast<float>(warp[lane].operands[6 + i]);
      for (int k = 0; k < 8 * packed; ++k)
        sum += left[lane / 4 + i / 2 * 8][k] * right[lane % 4 * 2 + i % 2][k];
      const auto nearest = static_cast<float>(sum);
      warp[lane].operands[6 + i] =
          std::bit_cast<uint32_t>(nearest) - (std::abs(nearest) > std::abs(sum) ? 1 : 0);
    }
  }
}

/// Up to its next barrier or its end, whose site it returns.
const void* run_warp(int number) {
  const Warp warp = Warp(state.lanes).subspan(number * warp_threads, warp_threads);
  while (true) {
    state.running = number * warp_threads;
    for (Lane& lane : warp) {
      if (!lane.self) lane.self = fiber(start_lane);
      lane.self = std::move(lane.self).resume();
      give_up_on(state.fault);
      if (lane.stop.site != warp[0].stop.site)
        give_up_on("the threads of a warp wait at different places");
      ++state.running;
    }
    if (!warp[0].stop.together) return warp[0].stop.site;
    warp[0].stop.together(warp);
  }
}

uint32_t with_warp(Stop stop, uint32_t value, uint32_t parameter) {
  Lane& lane = running_lane();
  lane.value = value;
  lane.parameter = parameter;
  stop_at(stop);
  return lane.value;
}

}  // namespace

GlobalMemory& global_memory() { return state.global; }
std::byte* shared_memory() { return state.shared.start(); }

void run_block(const Kernel& kernel, std::byte* const* arguments, int block) {
  state.shared.begin_block(kernel.shared_bytes);
  state.kernel = kernel;
  state.arguments = arguments;
  state.number = block;
  state.fault = nullptr;
  const auto in_turn = [&](int i) { return run_warp(block % 2 == 0 ? i : warps - 1 - i); };
  const void* site = nullptr;
  do {
    site = in_turn(0);
    for (int i = 1; i < warps; ++i) {
      if (in_turn(i) != site) give_up_on("the warps do not meet at one barrier");
    }
    state.shared.pass_barrier();
  } while (site);
}

int thread_number() { return state.running; }
int block_number() { return state.number; }
void take_turn() { running_lane().has_turn = true; }

uint64_t nanoseconds() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void touch(const std::byte* address, uint32_t element_bytes, uint32_t elements, uint32_t writes,
           uint32_t is_shared) {
  const Access access{address, element_bytes, elements, writes != 0};
  state.fault = is_shared                 ? state.shared.fault_in(access, state.running)
                : running_lane().has_turn ? state.global.fault_in(access, state.number)
                                          : "an access does not wait for the kernel before";
  if (state.fault) stop_at({});
}

void barrier() { stop_at({__builtin_return_address(0)}); }

uint32_t exchange(uint32_t /*mask*/, uint32_t value, uint32_t flipped, uint32_t /*last_lane*/) {
  return with_warp({__builtin_return_address(0), exchange_values}, value, flipped);
}

uint32_t vote(uint32_t condition) {
  return with_warp({__builtin_return_address(0), count_votes}, condition, 0);
}

uint32_t round_pair(float high, float low) {
  const auto rounded = [](float x) {
    const auto bits = std::bit_cast<uint32_t>(x);
    return std::isnan(x) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  };
  return rounded(high) << 16 | rounded(low);
}

void multiply_tiles(uint32_t* operands, uint32_t elements_a_register) {
  running_lane().operands = operands;
  with_warp({__builtin_return_address(0), multiply}, 0, elements_a_register);
}

}  // namespace fg::testing::emulated
