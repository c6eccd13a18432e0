#include "runtime/gpu/gpu_runner.h"

#include <algorithm>
#include <utility>

#include "runtime/gpu/gpu_mirror.h"

namespace fg::runtime {
namespace {

/// Enough launches to hide the gap between one recording and the next.
constexpr int64_t bundled_launches = 200;

}  // namespace

GpuRunner::GpuRunner(GpuStep step)
    : step_(std::move(step)),
      fault_(step_.gpu->allocate(sizeof(uint64_t))),
      bundle_(1 + bundled_launches / (1 + std::ssize(step_.launches))),
      one_(record(1)) {
  clear_fault();
}

std::function<void()> GpuRunner::record(int64_t steps, std::byte* clocks) const {
  std::vector<Launch> launches;
  for (int64_t step = 0; step < steps; ++step) {
    for (Launch launch : step_.launches) {
      std::byte* clock = clocks ? clocks + launches.size() * sizeof(uint64_t) : nullptr;
      launch.arguments.insert(launch.arguments.end(), {fault_.get(), clock});
      launches.push_back(std::move(launch));
    }
  }
  return step_.gpu->record(launches);
}

void GpuRunner::clear_fault() const {
  const uint64_t zero = 0;
  step_.gpu->upload(fault_.get(), &zero, sizeof zero);
}

std::optional<IndexFault> GpuRunner::take(const std::function<void()>& start) {
  const auto mirror = [&](const Memory& memory) { return &GpuMirror::of(memory, step_.gpu); };
  for (const Memory& memory : step_.read) mirror(memory)->send(memory);
  for (const Memory& memory : step_.written) mirror(memory)->expect_writes();
  start();
  for (const Memory& output : step_.outputs) {
    mirror(output)->expect_writes();
    output.data();  // at once, for callers that hold on to its address
  }
  uint64_t fault = 0;
  step_.gpu->download(&fault, fault_.get(), sizeof fault);
  if (fault == 0) return std::nullopt;
  clear_fault();
  return IndexFault{static_cast<int32_t>(fault), static_cast<int64_t>(fault >> 32)};
}

std::optional<IndexFault> GpuRunner::run(int64_t steps) {
  if (steps == 0) return std::nullopt;
  if (steps >= bundle_ && !many_) many_ = record(bundle_);
  return take([&] {
    for (; steps >= bundle_; steps -= bundle_) many_();
    for (; steps > 0; --steps) one_();
  });
}

/// A kernel's time runs until the next one starts, so one more step is taken to end the last.
std::vector<double> GpuRunner::profile(int64_t steps) {
  steps = std::clamp<int64_t>(steps, 1, bundle_);
  const size_t kernels = step_.launches.size();
  std::vector<uint64_t> starts((steps + 1) * kernels);
  const GpuMemory clocks = step_.gpu->allocate((starts.size() + 1) * sizeof(uint64_t));
  take(record(steps + 1, clocks.get()));
  step_.gpu->download(starts.data(), clocks.get(), starts.size() * sizeof(uint64_t));
  std::vector<double> seconds(kernels);
  for (size_t i = 0; i < steps * kernels; ++i) {
    seconds[i % kernels] += 1e-9 * static_cast<double>(starts[i + 1] - starts[i]) / steps;
  }
  return seconds;
}

}  // namespace fg::runtime
