// Joins Google Benchmark to the harness of `fusegrad bench`, so that both report the same times.
#pragma once

#include <benchmark/benchmark.h>

#include "frontend/timing.h"

namespace fg::benchmarks {

constexpr double seconds_a_measurement = 0.3;

/// The harness takes many steps and rounds by itself, so it counts as one iteration.
inline void timed_by_harness(benchmark::internal::Benchmark* benchmark) {
  benchmark->UseManualTime()->Iterations(1)->Unit(benchmark::kMicrosecond);
}

/// Reports the seconds of one step as the benchmark's time, and returns them.
inline double report_step(benchmark::State& state, Program& program) {
  const double seconds = time_step(program, seconds_a_measurement);
  while (state.KeepRunning()) state.SetIterationTime(seconds);
  return seconds;
}

}  // namespace fg::benchmarks
