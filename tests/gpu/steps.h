#pragma once

#include "models/models.h"
#include "training/recipe.h"

namespace fg::testing {

/// The training step of a built-in model, on random tokens.
inline Outputs step_of(const Model& model, Settings settings) {
  if (!settings.has("vocabulary")) settings.set("vocabulary", 27);
  return training::training_step(model, settings);
}

}  // namespace fg::testing
