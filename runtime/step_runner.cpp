#include "runtime/step_runner.h"

#include <chrono>
#include <limits>
#include <utility>

namespace fg::runtime {
namespace {

constexpr int64_t no_failure = std::numeric_limits<int64_t>::max();

}  // namespace

StepRunner::StepRunner(Step step) : step_(std::move(step)), team_(step_.threads) {
  for (int thread = 0; thread < step_.threads; ++thread) {
    std::byte* scratch = step_.scratch[thread].data();
    std::byte* workspace = step_.workspace[thread].data();
    workers_.push_back({thread, scratch, workspace, [](Worker* w) { w->team->barrier(); }, &team_});
  }
  const std::vector<KernelCall>& calls = step_.calls;
  for (size_t i = 0; i < calls.size(); ++i) {
    const bool needed =
        calls[i].threaded || calls[i].checks || calls[(i + 1) % calls.size()].threaded;
    barrier_after_.push_back(step_.threads > 1 && needed ? 1 : 0);
  }
}

std::optional<IndexFault> StepRunner::run(int64_t steps) {
  steps_ = steps;
  failed_call_.store(no_failure, std::memory_order_relaxed);
  team_.run([this](int thread) { work(workers_[thread]); });
  std::optional<IndexFault> fault;
  for (Worker& worker : workers_) {
    if (worker.fault.bound != 0) fault = std::exchange(worker.fault, {});
  }
  return fault;
}

std::vector<double> StepRunner::profile(int64_t steps) {
  seconds_.assign(step_.calls.size(), 0);
  run(steps);
  for (double& seconds : seconds_) seconds /= static_cast<double>(steps);
  return std::exchange(seconds_, {});
}

void StepRunner::work(Worker& worker) {
  using Clock = std::chrono::steady_clock;
  const bool is_timing = worker.thread == 0 && !seconds_.empty();
  Clock::time_point last = is_timing ? Clock::now() : Clock::time_point();
  int64_t number = 0;
  for (int64_t step = 0; step < steps_; ++step) {
    for (size_t i = 0; i < step_.calls.size(); ++i, ++number) {
      const KernelCall& call = step_.calls[i];
      if (call.threaded || worker.thread == 0) {
        call.collective ? call.collective() : call.function(call.buffers.data(), &worker);
      }
      if (worker.fault.bound != 0) failed_call_.store(number, std::memory_order_relaxed);
      if (barrier_after_[i]) team_.barrier();
      // A faster thread may already have failed in a later call, which must not stop this one yet.
      if (call.checks && failed_call_.load(std::memory_order_relaxed) <= number) return;
      if (is_timing) {
        const Clock::time_point now = Clock::now();
        seconds_[i] += std::chrono::duration<double>(now - std::exchange(last, now)).count();
      }
    }
  }
}

}  // namespace fg::runtime
