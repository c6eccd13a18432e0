// A run that trains the parts of a model one after another.
#pragma once

#include <memory>

#include "training/task.h"

namespace fg::training {

int64_t steps_of(const Stages& stages);

/// Takes the steps of the `preparations` in order, and the rest of the network's "steps" on `data`.
std::unique_ptr<Learner> make_stages(Network& network, Stages preparations, const Dataset& data);

/// Returns x, and keeps every parameter that its graph has used so far out of this stage's
/// training.
Tensor settled(const Tensor& x);

}  // namespace fg::training
