#pragma once

#include "training/model.h"

namespace fg::models {

/// A Hugging Face GPT-2 folder as a trained `gpt`, or nothing if the folder has no config.json.
std::optional<Import> import_gpt2(const std::filesystem::path& folder);

}  // namespace fg::models
