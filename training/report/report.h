#pragma once

#include <filesystem>

#include "training/trained.h"

namespace fg::training {

/// Writes the page on the run "RUN" to "output", or else into the run, and returns where. It looks
/// at the model on "DATA", or else on the file that the run was trained on, if that is still there.
std::filesystem::path write_report(const Models& models, const Settings& given);

}  // namespace fg::training
