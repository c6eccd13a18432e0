// The one harness behind `fusegrad bench` and the benchmarks. Timing takes real steps, so it
// changes the program's weights.
#pragma once

#include <vector>

#include "frontend/program.h"
#include "ir/kernel_summary.h"

namespace fg {

/// The seconds that a step takes, in the fastest of several rounds that last about `seconds` in
/// all.
double time_step(Program& program, double seconds);

struct KernelTime {
  ir::KernelSummary kernel;
  double seconds = 0;  // with the wait for other threads after it
};

/// Each kernel's share of a step, in the order in which they run.
std::vector<KernelTime> time_kernels(Program& program, double seconds);

}  // namespace fg
