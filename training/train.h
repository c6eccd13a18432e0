#pragma once

#include "training/model.h"
#include "training/run_folder.h"

namespace fg::training {

/// Where a run goes, and when it is evaluated and saved.
Options run_options();
/// What --resume and --replace ask for.
Existing existing_policy(const Settings& given);

/// Trains a run to its end, or until a signal asks it to stop, and returns its report. `given` is
/// as for a `Recipe`, with the user's choices among `run_options`.
Record train(const Model& model, const Settings& given);

}  // namespace fg::training
