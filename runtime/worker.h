// The calling convention between the runtime and generated code.
#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/executable.h"

namespace fg::runtime {

class Team;

/// What one thread brings to every kernel.
struct alignas(64) Worker {
  int64_t thread = 0;
  std::byte* scratch = nullptr;    // for the buffers that each thread has its own of
  std::byte* workspace = nullptr;  // for what a nest needs only while it runs
  void (*barrier)(Worker*) = nullptr;
  Team* team = nullptr;
  IndexFault fault;  // its bound is 0 until a check fails
};

using KernelFunction = void (*)(std::byte* const* buffers, Worker* worker);

}  // namespace fg::runtime
