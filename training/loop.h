#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "training/progress.h"
#include "training/recipe.h"
#include "training/run_folder.h"

namespace fg::training {

/// How many targets can be scored in about a second, as the sample of a large file.
int64_t affordable_targets(Network& network);

/// Takes a run's steps, and validates, logs and saves on the way. Only the step decides what is
/// validated and logged, so a run that is stopped and resumed ends as one that never was.
class Loop {
 public:
  /// Compiles the step, and stands at the run's last checkpoint if it is to be resumed.
  Loop(const Recipe& recipe, const RunWriter& run);

  /// Goes on until the run is finished or a signal asks it to stop. Fails, and saves nothing more,
  /// once a loss or a tensor is not finite.
  void run(bool quiet);
  /// Gives the network the weights that validated best, and returns their step.
  int64_t return_to_best();

  int64_t step() const { return history_.step; }
  bool finished() const;
  Network& network() { return *network_; }
  const Learner& learner() const { return *learner_; }

 private:
  using Clock = std::chrono::steady_clock;

  /// What a checkpoint holds besides tensors.
  struct History {
    int64_t step = 0;
    int64_t best_step = 0;  // 0 before the first validation
    double best_loss = 0;
    int64_t setbacks = 0;  // validations since the best one
    std::string metrics;
  };

  void start(bool from_checkpoint);
  /// The steps between two occasions of each kind.
  int64_t log_interval() const;
  int64_t eval_interval() const;
  int64_t save_interval() const;
  bool evaluates() const { return !recipe_.settings.flag("no-eval"); }
  bool is_due(int64_t interval) const;

  /// By the slowest rank's clock, so that all of them decide alike.
  Clock::duration since(Clock::time_point time) const;

  void advance();
  double validate();
  void save();
  [[noreturn]] void fail_as_diverged();

  const Recipe& recipe_;
  const RunWriter& run_;
  runtime::Ranks& ranks_ = *runtime::world();
  std::optional<Network> network_;
  std::unique_ptr<Learner> learner_;
  History history_;
  int64_t chunk_ = 1;        // the steps of one call
  int64_t finite_step_ = 0;  // the last that is known to have had a finite loss
  Clock::time_point saved_at_ = Clock::now();
};

}  // namespace fg::training
