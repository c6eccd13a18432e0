#pragma once

#include <functional>
#include <string>

#include "frontend/graph.h"

namespace fg {

/// What an optimizer knows when it updates one parameter.
struct Descent {
  std::string name;
  Tensor parameter;
  Tensor gradient;  // accumulated and clipped
  Tensor rate;      // the scheduled learning rate
  Tensor count;     // an f32 scalar: 1 in the first update

  /// Declares a state of the parameter's shape that starts at zero, and gives it the value
  /// `next(old value)` in each update. Returns that value.
  std::function<Tensor(const std::string& label, const std::function<Tensor(Tensor)>& next)> moment;
};

/// Any rule of descent. `Sgd` and `AdamW` convert to it.
struct Optimizer {
  double lr = 0;
  /// Shrinks parameters of two or more dimensions by rate * weight_decay in each update.
  double weight_decay = 0;
  /// What to subtract from the parameter.
  std::function<Tensor(const Descent&)> change;
};

struct Sgd {
  double lr = 0.1;
  double momentum = 0;
  double weight_decay = 0;

  operator Optimizer() const;
};

struct AdamW {
  double lr = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double eps = 1e-8;
  double weight_decay = 0.01;

  operator Optimizer() const;
};

/// The factor on the learning rate, from the i64 scalars "updates so far" and "updates in all".
using Schedule = std::function<Tensor(const Tensor& done, const Tensor& total)>;

namespace schedule {

Schedule constant();
/// 1, and 0.1 from half time.
Schedule step();
/// Half a cosine wave from 1 down to `last`.
Schedule cosine(double last = 0);
/// 1 / (1 + decay_rate * done).
Schedule inverse(double decay_rate);

}  // namespace schedule

struct MinimizeOptions {
  Schedule schedule = schedule::constant();
  /// The number of updates that the schedule spans.
  int64_t steps = 0;
  /// The rate is also multiplied by min(1, (done + 1) / warmup).
  int64_t warmup = 0;
  /// The limit on the norm of all gradients together; 0 is off.
  double clip = 0;
  /// Updates once in this many steps, with the mean of their gradients.
  int64_t accumulate = 1;
  /// This step's weight in that mean, such as its number of tokens. By default 1.
  Tensor weight;
};

/// Makes each step of the loss's graph update its trainable parameters and advance `Graph::step`.
/// Stores the numbers above in the weights, under the names in `fg::setting`.
/// Returns "loss", "lr" and, with clipping, "gradient_norm"; add any others before compiling.
Outputs minimize(const Arg& loss, const Optimizer& optimizer, const MinimizeOptions& options = {});

}  // namespace fg
