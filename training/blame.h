#pragma once

#include <optional>
#include <string>

#include "frontend/program.h"

namespace fg::training {

/// Finds where a program's first output stops being finite. It watches every op on the way there,
/// in a copy of the program that changes no state.
class Blame {
 public:
  explicit Blame(Program& watched);

  /// Describes the op that would start it in the watched program's next step, if any would.
  std::optional<std::string> find_origin();

 private:
  ir::Graph graph_;
  Program probe_;
};

}  // namespace fg::training
