#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "training/record.h"

namespace fg::training {

class Checkpoint;

/// Changes a network's tensors step by step. Where the steps are cut into calls changes nothing.
class Learner {
 public:
  virtual ~Learner() = default;

  /// The steps that the whole run takes.
  virtual int64_t steps() const = 0;
  /// The predictions that one step learns from.
  virtual int64_t targets_per_step() const = 0;
  /// The size of what one step sums or compares over the ranks.
  virtual int64_t exchanged_bytes() const { return 0; }

  /// Takes its own state from a checkpoint, but keeps the present settings.
  virtual void resume(const Checkpoint& checkpoint) = 0;
  virtual void advance(int64_t steps) = 0;
  /// "loss", an average over recent steps that never becomes finite again, and whatever else is
  /// worth logging.
  virtual Record metrics() const = 0;
  /// Takes one slow step, unless it can name the op in which that step's loss stops being finite.
  virtual std::optional<std::string> advance_or_blame() = 0;
};

}  // namespace fg::training
