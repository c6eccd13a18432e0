#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace fg::training {

/// Tells the user, on standard error, of something that is no mistake but may surprise.
void note(const std::string& message);

/// Shows on standard error how training goes: a bar on a terminal, and occasional lines in a log.
class Progress {
 public:
  Progress(int64_t first_step, int64_t last_step, bool quiet);
  ~Progress() { erase_bar(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void update(int64_t step, double loss);
  /// A line that stays.
  void say(const std::string& line);

 private:
  using Clock = std::chrono::steady_clock;

  void erase_bar();

  int64_t first_step_, last_step_;
  bool quiet_;
  bool bar_shown_ = false;
  Clock::time_point started_ = Clock::now(), shown_ = started_;
};

}  // namespace fg::training
