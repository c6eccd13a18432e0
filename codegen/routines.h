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

struct Argument {
  ir::BufferId buffer = ir::none;
  int64_t offset = 0;  // in bytes, from the buffer's start
};

struct RoutineCall {
  int routine = 0;
  std::vector<Argument> arguments;
};

/// Kernels share one routine if they differ only in their buffers, as those of equal layers do, or
/// in where in them they start, as the steps of an unrolled loop do.
struct Routines {
  std::vector<Routine> routines;
  std::vector<RoutineCall> calls;  // one for each kernel
};

/// A routine's parameters are all temporaries or scratch. One `for_gpu` also knows its states, and
/// takes each buffer from its start, because it relies on the alignment.
Routines find_routines(const ir::Module& module, bool for_gpu = false);

/// Where an input, a state or an output lives.
const runtime::Memory& memory_of(const ir::Buffer& buffer, const runtime::Bindings& bindings);

}  // namespace fg::codegen
