// What one call of a program costs from outside: copying the input, starting and one small step.
#include <benchmark/benchmark.h>
#include <fusegrad/fusegrad.h>

#include <vector>

namespace fg::benchmarks {
namespace {

void call(benchmark::State& state) {
  constexpr int64_t width = 16;
  const Graph graph;
  const Tensor weight = graph.parameter("weight", {width, width}, init::kaiming());
  Program program = compile(sum(tanh(matmul(graph.input("x", f32, {1, width}), weight))));
  const std::vector<float> x(width, 1);
  while (state.KeepRunning()) benchmark::DoNotOptimize(program({{"x", x}}).front().item());
}

BENCHMARK(call);

}  // namespace
}  // namespace fg::benchmarks
