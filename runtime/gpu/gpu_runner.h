#pragma once

#include <vector>

#include "runtime/executable.h"
#include "runtime/gpu/gpu.h"

namespace fg::runtime {

/// A compiled step for a GPU. Each kernel takes two more arguments than its launch lists:
///  - the fault, a uint64_t that a failed check sets to its bound << 32 | its id, and that keeps
///    all later kernels from writing states;
///  - null, or a uint64_t in which to note the nanosecond at which the kernel starts.
struct GpuStep {
  std::shared_ptr<Gpu> gpu;
  std::vector<Launch> launches;
  GpuMemory temporaries;
  std::vector<Memory> read, written;  // the inputs and states, each of which has a mirror
  std::vector<Memory> outputs;
};

/// Runs steps on a GPU, many for each call to the driver.
class GpuRunner final : public Executable {
 public:
  explicit GpuRunner(GpuStep step);

  std::optional<IndexFault> run(int64_t steps) override;
  std::vector<double> profile(int64_t steps) override;

 private:
  std::function<void()> record(int64_t steps, std::byte* clocks = nullptr) const;
  /// Moves the tensors around `start`, which starts some steps.
  std::optional<IndexFault> take(const std::function<void()>& start);
  void clear_fault() const;

  GpuStep step_;
  GpuMemory fault_;
  int64_t bundle_;  // the steps in `many_`
  std::function<void()> one_, many_;
};

}  // namespace fg::runtime
