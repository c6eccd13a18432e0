#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "runtime/memory.h"
#include "runtime/team.h"
#include "runtime/worker.h"

namespace fg::runtime {

struct KernelCall {
  KernelFunction function = nullptr;
  std::vector<std::byte*> buffers;
  bool threaded = false;  // every thread calls it, not only the first
  bool checks = false;    // it may note a fault
  /// If set, this is done in place of `function`.
  std::function<void()> collective;
};

/// A compiled step: the kernels to call, and all that they need.
struct Step {
  std::vector<KernelCall> calls;
  int threads = 1;
  std::vector<Memory> scratch, workspace;  // one of each for each thread
  std::vector<Memory> temporaries;
  std::shared_ptr<const void> code;
};

/// Runs steps on the CPU. The threads are woken once for any number of steps.
class StepRunner final : public Executable {
 public:
  explicit StepRunner(Step step);

  std::optional<IndexFault> run(int64_t steps) override;
  std::vector<double> profile(int64_t steps) override;

 private:
  void work(Worker& worker);

  Step step_;
  Team team_;
  std::vector<Worker> workers_;
  std::vector<char> barrier_after_;   // for each call
  int64_t steps_ = 0;                 // that the threads are to take
  std::vector<double> seconds_;       // for each call, while profiling
  std::atomic<int64_t> failed_call_;  // counted over all steps
};

}  // namespace fg::runtime
