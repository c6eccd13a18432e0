// What a program that embeds the compiler relies on.
#include <fusegrad/fusegrad.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <future>
#include <random>

namespace fg {
namespace {

/// Each `kind` needs kernels of its own.
std::vector<float> trained_weights(int kind, int steps, int threads) {
  const Graph g;
  const Tensor w = g.parameter("w", {48, 8 + kind}, init::kaiming());
  const Tensor loss = mean(square(tanh(matmul(rand(g, {64, 48}), w))));
  compile(minimize(loss, Sgd{}), {.threads = threads}).run(steps);
  return g.weights()["w"].to_vector();
}

TEST(HostProgram, MayCompileAndRunOnSeveralThreads) {
  constexpr int hosts = 6, kinds = 3, steps = 50;
  std::vector<std::future<std::vector<float>>> results(hosts);
  for (int host = 0; host < hosts; ++host) {
    results[host] = std::async(std::launch::async, trained_weights, host % kinds, steps, 2);
  }
  for (int host = 0; host < hosts; ++host) {
    const std::vector<float> among_others = results[host].get();
    EXPECT_EQ(among_others, trained_weights(host % kinds, steps, 2));
  }
}

TEST(HostProgram, KeepsItsSignalHandlers) {
  const Graph g;
  compile(g.input("x", f32, {}) + std::random_device()());  // not yet in the kernel cache
  for (const int signal : {SIGINT, SIGTERM, SIGUSR2}) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    EXPECT_TRUE(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) << signal;
  }
}

int64_t resident_bytes() {
  int64_t mapped = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE);
}

TEST(HostProgram, DoesNotGrowOverAThousandCompilations) {
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
  GTEST_SKIP() << "AddressSanitizer holds freed memory back, and looks for leaks itself";
#endif
#endif
  const auto compile_and_run = [](int first, int count) {
    for (int factor = first; factor < first + count; ++factor) {
      const Graph g;
      Program program = compile(g.input("x", f32, {}) * factor, {.threads = 2});
      ASSERT_EQ(program({{"x", 1.0F}}).front().item(), static_cast<float>(factor));
    }
  };
  compile_and_run(0, 100);
  const int64_t before = resident_bytes();
  compile_and_run(100, 1000);
  // Keeping just one page for each would take twice this.
  EXPECT_LT(resident_bytes() - before, 2 << 20);
}

}  // namespace
}  // namespace fg
