#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/memory.h"
#include "runtime/ranks.h"

namespace fg::runtime {

/// Where a program's named tensors live: dense, row-major, each at the start of its memory.
struct Bindings {
  std::map<std::string, Memory> inputs, states, outputs;
  std::shared_ptr<Ranks> ranks;  // for a step with collectives
};

/// An id that a `check` refused. The step that met it wrote no state.
struct IndexFault {
  int64_t id = 0;
  int64_t bound = 0;
};

/// A compiled step, bound to its memory.
class Executable {
 public:
  virtual ~Executable() = default;

  /// Takes `steps` steps without allocating, and stops at the first that fails.
  virtual std::optional<IndexFault> run(int64_t steps) = 0;

  /// Takes `steps` steps, and returns the mean seconds of each kernel call in the program's order.
  virtual std::vector<double> profile(int64_t steps) = 0;
};

}  // namespace fg::runtime
