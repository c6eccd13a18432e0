// Products of square matrices on one core, with either operand stored either way round.
#include <fusegrad/fusegrad.h>

#include <cmath>

#include "benchmarks/harness.h"

namespace fg::benchmarks {
namespace {

void contraction(benchmark::State& state) {
  const int64_t size = state.range(0);
  const Graph graph;
  const auto matrix = [&](const char* name, bool transposed) {
    const Tensor stored = graph.parameter(name, {size, size}, init::normal());
    return transposed ? stored.transpose() : stored;
  };
  const Tensor left = matrix("left", state.range(1) != 0);
  const Tensor right = matrix("right", state.range(2) != 0);
  Program program = compile(matmul(left, right), {.threads = 1});
  state.counters["GFLOP/s"] = 2e-9 * std::pow(size, 3) / report_step(state, program);
}

BENCHMARK(contraction)
    ->ArgNames({"size", "left_transposed", "right_transposed"})
    ->ArgsProduct({{128, 256, 512, 1024, 2048}, {0, 1}, {0, 1}})
    ->Apply(timed_by_harness);

}  // namespace
}  // namespace fg::benchmarks
