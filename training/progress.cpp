#include "training/progress.h"

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "runtime/platform.h"
#include "runtime/ranks.h"

namespace fg::training {
namespace {

constexpr std::chrono::milliseconds bar_interval(100);
constexpr std::chrono::seconds log_interval(30);
constexpr int bar_columns = 20;

std::string clock_time(double seconds) {
  const auto whole = static_cast<int64_t>(std::min(seconds, 1e12));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

}  // namespace

void note(const std::string& message) {
  if (runtime::world()->is_first()) std::cerr << fmt::format("note: {}\n", message);
}

Progress::Progress(int64_t first_step, int64_t last_step, bool quiet)
    : first_step_(first_step), last_step_(last_step), quiet_(quiet) {}

void Progress::update(int64_t step, double loss) {
  const std::optional<int> width = runtime::terminal_width();
  const Clock::time_point now = Clock::now();
  if (quiet_ || now - shown_ < (width ? bar_interval : log_interval)) return;
  const double rate = (step - first_step_) / std::chrono::duration<double>(now - started_).count();
  const std::string status =
      fmt::format("step {}/{}  loss {:.4f}  {:.{}f} steps/s  {} left", step, last_step_, loss, rate,
                  rate < 100 ? 2 : 0, clock_time((last_step_ - step) / rate));
  if (!width) return say(status);

  const std::string done(bar_columns * step / last_step_, '#');
  const std::string line = fmt::format("[{:<{}}] {}", done, bar_columns, status);
  std::cerr << "\r" + line.substr(0, *width - 1) + "\x1b[K";
  bar_shown_ = true;
  shown_ = now;
}

void Progress::say(const std::string& line) {
  if (quiet_) return;
  erase_bar();
  std::cerr << line + "\n";
  shown_ = Clock::now();
}

void Progress::erase_bar() {
  if (bar_shown_) std::cerr << "\r\x1b[K";
  bar_shown_ = false;
}

}  // namespace fg::training
