#include "runtime/team.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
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
  explicit Barrier(int size) : size_(size), has_cores_(size <= usable_cores()) {}

  /// Counts `threads` arrivals, and waits for the rest.
  void arrive_and_wait(uint64_t threads = 1) {
    const uint64_t before = arrivals_.fetch_add(threads);
    const uint64_t goal = (before / size_ + 1) * size_;
    if (before + threads < goal) {
      if (!spin_until(goal) && !poll_until(goal)) sleep_until(goal);
    } else if (sleepers_ > 0) {
      std::unique_lock{mutex_}.unlock();  // a sleeper that has yet to wait holds the mutex
      released_.notify_all();
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool spin_until(uint64_t goal) const {
    for (int spin = 0; has_cores_ && spin < 32; ++spin) {
      if (arrivals_ >= goal) return true;
      spin_pause();
    }
    return false;
  }

  /// A yield to a process that never waits gives away a whole time slice, whereas a sleeper gets
  /// its core back when it is woken. So a slow yield rules out yielding for a while.
  bool poll_until(uint64_t goal) {
    Clock::time_point now = Clock::now();
    const bool yields = now > no_yields_until_.load(std::memory_order_relaxed);
    const Clock::time_point deadline = now + (yields ? 100us : has_cores_ ? 10us : 0us);
    while (now < deadline) {
      if (arrivals_ >= goal) return true;
      yields ? std::this_thread::yield() : spin_pause();
      const Clock::time_point before = std::exchange(now, Clock::now());
      if (now - before > 500us)
        no_yields_until_ = now + std::min<Clock::duration>(20 * (now - before), 100ms);
    }
    return false;
  }

  /// Not std::atomic::wait, which yields before it sleeps.
  void sleep_until(uint64_t goal) {
    std::unique_lock lock(mutex_);
    ++sleepers_;
    released_.wait(lock, [&] { return arrivals_ >= goal; });
    --sleepers_;
  }

  uint64_t size_;
  bool has_cores_;
  std::atomic<Clock::time_point> no_yields_until_{};
  // The count never resets, so the last arrival is itself the release: one write, not two.
  alignas(128) std::atomic<uint64_t> arrivals_ = 0;
  alignas(128) std::atomic<uint32_t> sleepers_ = 0;
  std::mutex mutex_;
  std::condition_variable released_;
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
