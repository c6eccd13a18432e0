#pragma once

#include <string>

#include "ir/kernel.h"

namespace fg::ir {

/// Draws each kernel as a box with its ops, and each buffer that passes between two as an arrow.
std::string to_graphviz(const Module& module);

}  // namespace fg::ir
