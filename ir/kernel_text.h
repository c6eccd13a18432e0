// The kernel IR's text form; docs/compiler.md explains it with examples.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "ir/kernel.h"

namespace fg::ir {

// The words for the enumerations, in their order.
inline constexpr std::array space_names{"input", "state", "output", "temporary", "scratch"};
inline constexpr std::array sharing_names{"serial", "blocked", "cyclic"};
inline constexpr std::array axis_kind_names{"parallel", "reduced", "ordered"};

std::string to_string(const Module& module);

/// The result is verified.
Module parse_module(std::string_view text);

}  // namespace fg::ir
