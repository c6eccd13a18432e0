#pragma once

#include <vector>

#include "training/ngram/model.h"

namespace fg::training::ngram {

/// The terms for these counts, with the constants that make `held_out` most likely.
std::vector<Terms> fit_terms(const Counts& counts, Smoothing smoothing, const Corpus& held_out,
                             int32_t vocabulary);

}  // namespace fg::training::ngram
