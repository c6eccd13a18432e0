#pragma once

#include <string>
#include <vector>

#include "frontend/graph.h"
#include "frontend/options.h"

namespace fg {

/// What `inspect` can show: a few views by name, and the IR after each pass by that pass's name.
std::vector<std::string> inspection_stages();

/// One stage of compiling these outputs, as text.
std::string inspect(const Outputs& outputs, const std::string& stage,
                    const CompileOptions& options = {});

}  // namespace fg
