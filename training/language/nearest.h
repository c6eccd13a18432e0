// Searching a file by meaning.
#pragma once

#include "training/model.h"

namespace fg::training {

/// The "count" lines of "FILE" whose vectors, by the run "RUN", are nearest to that of "QUERY".
List nearest_lines(const Models& models, const Settings& settings);

}  // namespace fg::training
