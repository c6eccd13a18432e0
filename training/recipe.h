#pragma once

#include <memory>
#include <optional>

#include "training/task.h"

namespace fg::training {

/// Every option that says what to train and how: the model's, its data's, its learner's and the
/// machine's.
Options options_of(const Model& model);

/// A model with its data loaded and every option settled: all that a run needs to start.
struct Recipe {
  /// `given` holds the user's choices among `options_of`, and the training file as "DATA". Without
  /// one the data is random, over "vocabulary" classes. `vocabulary` stands in for "from".
  Recipe(const Model& model, const Settings& given, const std::optional<Record>& vocabulary = {});

  /// With the weights that training starts from.
  Network network() const { return {settings, start}; }
  /// The steps of the task's preparations.
  int64_t preparatory_steps() const;
  /// Fails if a bare file of weights has tensors that the traced network left unused.
  void require_all_weights_used(Network& network) const;

  const Model& model;
  Settings settings;
  std::unique_ptr<Task> task;
  Splits data;
  std::optional<Checkpoint> start;
};

/// The graph that `train` would compile for the same `given`, on weights of its own. Of several
/// buckets it is the middle one's.
Outputs training_step(const Model& model, const Settings& given);

}  // namespace fg::training
