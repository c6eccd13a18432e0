#include "runtime/exported.h"

#include <span>

#include "runtime/step_runner.h"

namespace fg::runtime {

Executable* fusegrad_start(const ExportedStep* step, std::byte* workspace) noexcept {
  try {
    Step bound{.threads = static_cast<int>(step->threads)};
    for (int thread = 0; thread < bound.threads; ++thread) {
      bound.scratch.emplace_back(step->scratch_bytes);
      bound.workspace.emplace_back(step->workspace_bytes);
    }
    for (const ExportedCall& call : std::span(step->calls, step->count)) {
      bound.calls.push_back({call.function, {}, call.threaded != 0, call.checks != 0});
      for (const int64_t offset : std::span(call.offsets, call.buffers)) {
        bound.calls.back().buffers.push_back(workspace + offset);
      }
    }
    return new StepRunner(std::move(bound));
  } catch (const std::exception&) {
    return nullptr;
  }
}

int32_t fusegrad_run(Executable* runner, int64_t steps, IndexFault* fault) noexcept {
  const std::optional<IndexFault> met = runner->run(steps);
  if (met) *fault = *met;
  return met ? 1 : 0;
}

void fusegrad_stop(Executable* runner) noexcept { delete runner; }

}  // namespace fg::runtime
