#include "frontend/timing.h"

#include <algorithm>
#include <chrono>

#include "frontend/backend.h"
#include "ir/error.h"

namespace fg {
namespace {

constexpr int timing_rounds = 6;

double seconds_for(Program& program, int64_t steps) {
  const auto start = std::chrono::steady_clock::now();
  program.run(steps);
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// Also warms the caches and touches the memory.
int64_t steps_in_a_round(Program& program, double seconds) {
  program.run(1);
  int64_t steps = 1;
  while (seconds_for(program, steps) < seconds / timing_rounds / 2) steps *= 2;
  return steps;
}

}  // namespace

double time_step(Program& program, double seconds) {
  const int64_t steps = steps_in_a_round(program, seconds);
  double fastest = seconds_for(program, steps);
  for (int round = 1; round < timing_rounds; ++round)
    fastest = std::min(fastest, seconds_for(program, steps));
  return fastest / static_cast<double>(steps);
}

std::vector<KernelTime> time_kernels(Program& program, double seconds) {
  if (program.options().device == Device::interpreter)
    fail("the interpreter has no kernels to time");
  const ir::Module module = passes::plan(program.graph(), settings_for(program.options()));
  const int64_t steps = steps_in_a_round(program, seconds);
  std::vector<double> fastest = program.executable().profile(steps);
  for (int round = 1; round < timing_rounds; ++round) {
    std::ranges::transform(fastest, program.executable().profile(steps), fastest.begin(),
                           std::ranges::min);
  }
  std::vector<KernelTime> times;
  times.reserve(module.kernels.size());
  for (size_t i = 0; i < module.kernels.size(); ++i) {
    times.push_back({ir::summarize(module, module.kernels[i]), fastest.at(i)});
  }
  return times;
}

}  // namespace fg
