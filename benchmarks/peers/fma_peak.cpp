// Prints one core's float32 multiply-add rate in GFLOP/s: the limit that speed is held against.
#include <algorithm>
#include <chrono>
#include <cstdio>

#if defined(__AVX512F__)
constexpr int lanes = 16;
#elif defined(__AVX__)
constexpr int lanes = 8;
#else
constexpr int lanes = 4;
#endif
using Vector = float __attribute__((vector_size(4 * lanes)));

constexpr int chains = 12;  // independent sums, enough to hide the latency
constexpr long repeats = 20'000'000;
volatile float opaque = 0.5F;

int main() {
  double best = 0;
  for (int round = 0; round < 5; ++round) {
    const Vector factor = Vector{} + opaque;
    Vector sums[chains];
    for (auto& sum : sums) sum = Vector{} + opaque;
    const auto start = std::chrono::steady_clock::now();
    for (long i = 0; i < repeats; ++i) {
#pragma GCC unroll 12
      for (auto& sum : sums) sum = sum * factor + factor;
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    for (const auto& sum : sums) opaque = sum[0] / 2;
    best = std::max(best, 2e-9 * lanes * chains * repeats / time.count());
  }
  std::printf("%.1f\n", best);
}
