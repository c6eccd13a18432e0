#pragma once

#include "training/trained.h"

namespace fg::training {

Options export_options();

/// Compiles the run "RUN" for a C program. `given` holds choices among `export_options` and
/// `trained_options`. Returns the files that it wrote and their sizes.
Record export_run(const Models& models, const Settings& given);

}  // namespace fg::training
