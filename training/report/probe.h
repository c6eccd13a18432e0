// Looks inside a model, at its parameters and at the tensors that it names with `fg::watch`.
#pragma once

#include "training/task.h"

namespace fg::training {

struct Probe {
  /// "activations" and "parameters", with histograms of their values and gradients; "attention".
  Record findings;
  std::vector<int64_t> class_counts;  // in the batch
};

/// One pass forward and back, over a batch from all parts of `data`.
Probe probe_batch(Network& network, const Dataset& data, const std::vector<std::string>& labels);

/// Trains on for a moment. "update_ratios" has each parameter's change in a step over its size,
/// and "kernels" the times within a step.
Record probe_training(Network& network, const Dataset& data);

}  // namespace fg::training
