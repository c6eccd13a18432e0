#pragma once

#include <string>
#include <vector>

#include "ir/kernel.h"
#include "runtime/executable.h"

namespace fg::codegen {

/// A kernel as a function of its buffers.
struct Routine {
  std::string name;
  ir::Module kernel;  // alone, with the buffers that it mentions as its parameters
};

struct RoutineCall {
  int routine = 0;
  std::vector<ir::BufferId> arguments;
};

/// Kernels that differ only in their buffers, as those of equal layers do, share one routine.
struct Routines {
  std::vector<Routine> routines;
  std::vector<RoutineCall> calls;  // one for each kernel
};

/// A routine's parameters are all temporaries or scratch, unless it `knows_states`.
Routines find_routines(const ir::Module& module, bool knows_states = false);

/// Where an input, a state or an output lives.
const runtime::Memory& memory_of(const ir::Buffer& buffer, const runtime::Bindings& bindings);

}  // namespace fg::codegen
