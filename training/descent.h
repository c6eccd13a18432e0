// Gradient descent, with everything that a step does inside one graph.
#pragma once

#include <memory>

#include "training/task.h"

namespace fg::training {

Options descent_options();

/// Draws a batch, applies the model, updates the weights and keeps an average of the loss.
Outputs trace_descent(Network& network, const Dataset& data);

std::unique_ptr<Learner> make_descent(Network& network, const Dataset& data);

}  // namespace fg::training
