#pragma once

#include <memory>
#include <string>

#include "training/source.h"

namespace fg::training {

/// Inputs of one shape: the rows of an array, which is not copied. If they are ids, there are
/// `vocabulary` different ones.
std::unique_ptr<Inputs> table_inputs(std::string name, Array rows, int64_t vocabulary = 0);

}  // namespace fg::training
