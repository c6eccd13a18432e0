#include "runtime/team.h"

#include <atomic>
#include <chrono>
#include <thread>
#include <vector>

#include "runtime/platform.h"
#include "runtime/processor.h"

namespace fg::runtime {
namespace {

using namespace std::chrono_literals;

/// A thread waits in three stages. It spins, which is fastest while the others are running. Then it
/// yields between looks, in case it holds the core that a late one needs. At last it sleeps.
class Barrier {
 public:
  explicit Barrier(int size) : size_(size), spins_(size <= usable_cores() ? 64 : 0) {}

  /// Counts `threads` arrivals, and waits for the rest.
  void arrive_and_wait(uint32_t threads = 1) {
    const uint32_t round = round_.load(std::memory_order_relaxed);
    if (arrived_.fetch_add(threads, std::memory_order_acq_rel) + threads < size_) {
      wait_past(round);
      return;
    }
    arrived_.store(0, std::memory_order_relaxed);
    round_.store(round + 1);
    if (sleepers_.load() > 0) round_.notify_all();
  }

 private:
  static constexpr auto patience = 100us;

  void wait_past(uint32_t round) {
    const auto over = [&] { return round_.load(std::memory_order_acquire) != round; };
    for (int spin = 0; spin < spins_; ++spin) {
      if (over()) return;
      spin_pause();
    }
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (std::chrono::steady_clock::now() < deadline) {
      if (over()) return;
      std::this_thread::yield();
    }
    ++sleepers_;
    round_.wait(round);
    --sleepers_;
  }

  // One cache line, which the last thread to arrive already owns when it releases the others.
  alignas(128) std::atomic<uint32_t> arrived_ = 0;
  std::atomic<uint32_t> round_ = 0;
  std::atomic<uint32_t> sleepers_ = 0;
  uint32_t size_;
  int spins_;
};

}  // namespace

struct Team::Shared {
  explicit Shared(int size) : barrier(size), size(size) {}

  /// A run is two barriers, with the work between them. No work means that the team is ending.
  void serve(int thread) {
    const FlushDenormals flush;
    for (barrier.arrive_and_wait(); work != nullptr; barrier.arrive_and_wait()) {
      (*work)(thread);
      barrier.arrive_and_wait();
    }
  }

  /// Also arrives for the threads that the system refused to start.
  ~Shared() {
    work = nullptr;
    barrier.arrive_and_wait(size - workers.size());
    for (std::thread& worker : workers) worker.join();
  }

  Barrier barrier;
  int size;
  const std::function<void(int)>* work = nullptr;
  std::vector<std::thread> workers;
};

Team::Team(int size) : shared_(std::make_unique<Shared>(size)) {
  for (int thread = 1; thread < size; ++thread) {
    shared_->workers.emplace_back(&Shared::serve, shared_.get(), thread);
  }
}

Team::~Team() = default;

int Team::size() const { return shared_->size; }

void Team::run(const std::function<void(int)>& work) {
  const FlushDenormals flush;
  shared_->work = &work;
  barrier();
  work(0);
  barrier();
}

void Team::barrier() {
  if (shared_->size > 1) shared_->barrier.arrive_and_wait();
}

}  // namespace fg::runtime
