// The small runtime, as exported code for more than one thread calls it.
#pragma once

#include <cstdint>

#include "runtime/worker.h"

namespace fg::runtime {

// The exporter lays these two out as constants, eight bytes to a field.

struct ExportedCall {
  KernelFunction function;
  const int64_t* offsets;  // of its buffers in the caller's workspace
  int64_t buffers, threaded, checks;
};

struct ExportedStep {
  const ExportedCall* calls;
  int64_t count, threads, scratch_bytes, workspace_bytes;
};

extern "C" {

/// Starts the step's threads. Returns null if the system refuses them or their memory.
Executable* fusegrad_start(const ExportedStep* step, std::byte* workspace) noexcept;
/// Returns 0, or 1 after filling `fault`.
int32_t fusegrad_run(Executable* runner, int64_t steps, IndexFault* fault) noexcept;
void fusegrad_stop(Executable* runner) noexcept;
}

}  // namespace fg::runtime
