// Gradient descent, with everything that a step does inside one graph.
#pragma once

#include <memory>

#include "training/trained.h"

namespace fg::training {

Options descent_options();
/// --label-smoothing, for the objectives that heed it.
Option smoothing_option();

/// A trained model's settings, for going on at its highest rate with no schedule.
Settings steady_descent(const Trained& trained);

/// Updates the weights and keeps an average of the loss.
Outputs descend(const Losses& losses, const Settings& settings);

/// Draws a batch, applies the model and descends.
Outputs trace_descent(Network& network, const Dataset& data);

std::unique_ptr<Learner> make_descent(Network& network, const Dataset& data);

}  // namespace fg::training
