#pragma once

#include "training/writing/writing.h"

namespace fg::models {

/// Writes tokens for a source of tokens. The settings are those of `transformer_options`.
Tensor seq2seq_forward(const Writing& in);

}  // namespace fg::models
