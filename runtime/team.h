#pragma once

#include <functional>
#include <memory>

namespace fg::runtime {

/// Persistent threads that run one function together and meet at barriers.
class Team {
 public:
  explicit Team(int size);
  ~Team();

  int size() const;

  /// Calls `work(thread)` on every thread, the caller being thread 0, and returns when all have.
  /// `work` must not throw. Denormals are flushed meanwhile. A team of one adds no
  /// synchronization.
  void run(const std::function<void(int)>& work);

  /// Returns when every thread has called it. Spins briefly, then sleeps.
  void barrier();

 private:
  struct Shared;
  std::unique_ptr<Shared> shared_;
};

}  // namespace fg::runtime
