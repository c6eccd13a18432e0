#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <numeric>

#include "runtime/checked_runner.h"

namespace fg::runtime {
namespace {

// The kernels are plain C++ on plain memory, so ThreadSanitizer sees any barrier that is missing.
TEST(StepRunner, OrdersSharedAndSerialKernelsAndStopsAllThreadsAtAFault) {
  static constexpr int threads = 4;
  static constexpr int64_t bound = 400;
  struct Shared {
    std::array<int64_t, threads> parts{};
    int64_t total = 0;
  } shared;
  const KernelFunction count = [](std::byte* const* buffers, Worker* worker) {
    auto& [parts, total] = *reinterpret_cast<Shared*>(buffers[0]);
    parts[worker->thread] = total / threads + 1;
    if (worker->thread == threads - 1 && total >= bound) worker->fault = {total, bound};
  };
  const KernelFunction add_up = [](std::byte* const* buffers, Worker*) {
    auto& [parts, total] = *reinterpret_cast<Shared*>(buffers[0]);
    total = std::reduce(parts.begin(), parts.end());
  };
  const std::vector buffers{reinterpret_cast<std::byte*>(&shared)};
  const std::vector<Memory> unused(threads);
  StepRunner runner({{{count, buffers, true, true}, {add_up, buffers}}, threads, unused, unused});
  EXPECT_FALSE(runner.run(60).has_value());
  EXPECT_EQ(shared.total, 60 * threads);
  EXPECT_EQ(runner.run(1000).value_or(IndexFault{}).id, bound);
  EXPECT_EQ(shared.total, bound);
}

/// Runs a kernel that copies one float of a temporary of four to a place in an output of four.
template <int From, int To>
float checked_copy() {
  const Memory temporary = Memory::guarded(16), output = Memory::guarded(16);
  const KernelFunction copy = [](std::byte* const* buffers, Worker*) {
    reinterpret_cast<float*>(buffers[1])[To] = -reinterpret_cast<float*>(buffers[0])[From];
  };
  const Step step{.calls = {{copy, {temporary.data(), output.data()}}},
                  .scratch = {Memory(0)},
                  .workspace = {Memory(0)},
                  .temporaries = {temporary}};
  CheckedRunner(step, {.outputs = {{"y", output}}}).run(1);
  return reinterpret_cast<float*>(output.data())[To];
}

TEST(CheckedRunner, PoisonsWhatWasNotWritten) { EXPECT_TRUE(std::isnan(checked_copy<0, 0>())); }

TEST(CheckedRunner, FindsAWriteToSlack) { EXPECT_THROW((checked_copy<0, 4>()), std::logic_error); }

TEST(CheckedRunner, DiesOfAReadPastSlack) {
  constexpr int past_slack = (Memory::alignment + Memory::slack) / sizeof(float);
  EXPECT_NO_THROW((checked_copy<past_slack - 1, 0>()));
  EXPECT_DEATH((checked_copy<past_slack, 0>()), "");
}

}  // namespace
}  // namespace fg::runtime
