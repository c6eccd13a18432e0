#pragma once

#include "training/model.h"

namespace fg::models {

Model ngram();
Model bigram();
Model mlp();
Model gpt();

/// The models of the `fusegrad` command.
inline Models all() { return {ngram(), bigram(), mlp(), gpt()}; }

}  // namespace fg::models
