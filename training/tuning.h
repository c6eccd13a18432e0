// Searches for good options. `given` is as for a `Recipe`, with these functions' own options.
#pragma once

#include "training/model.h"

namespace fg::training {

/// Trains briefly at rates that rise on a log scale. Returns the "curve" of losses and the "lr"
/// that it suggests.
Record find_learning_rate(const Model& model, const Settings& given);
Options rate_search_options();

/// Trains a run for each point of the "GRID", a list of texts such as "lr=0.1,0.01". Returns their
/// reports, the best validation loss first.
List sweep(const Model& model, const Settings& given);
Options sweep_options();

}  // namespace fg::training
