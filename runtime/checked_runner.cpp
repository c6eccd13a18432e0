#include "runtime/checked_runner.h"

#include <stdexcept>

namespace fg::runtime {
namespace {

/// 0x7fff in every 16 bits.
std::byte poison_at(size_t offset) { return offset % 2 == 0 ? std::byte{0xff} : std::byte{0x7f}; }

}  // namespace

CheckedRunner::CheckedRunner(Step step, const Bindings& bindings)
    : watched_(all_memory(step, bindings)), runner_(std::move(step)) {}

std::vector<CheckedRunner::Watched> CheckedRunner::all_memory(const Step& step,
                                                              const Bindings& bindings) {
  std::vector<Watched> all;
  all.reserve(step.temporaries.size());
  for (const Memory& memory : step.temporaries) all.push_back({"a temporary", memory, false});
  for (const Memory& memory : step.scratch) all.push_back({"its scratch", memory, false});
  for (const Memory& memory : step.workspace) all.push_back({"its workspace", memory, false});
  for (const auto& [name, memory] : bindings.outputs) all.push_back({name, memory, false});
  for (const auto& [name, memory] : bindings.inputs) all.push_back({name, memory, true});
  for (const auto& [name, memory] : bindings.states) all.push_back({name, memory, true});
  return all;
}

std::optional<IndexFault> CheckedRunner::run(int64_t steps) {
  std::optional<IndexFault> fault;
  for (int64_t step = 0; step < steps && !fault; ++step) {
    for (const auto& [name, memory, keeps_contents] : watched_) {
      std::byte* bytes = memory.data();
      const size_t end = memory.size() + Memory::slack;
      for (size_t i = keeps_contents ? memory.size() : 0; i < end; ++i) bytes[i] = poison_at(i);
    }
    fault = runner_.run(1);
    for (const auto& [name, memory, keeps_contents] : watched_) {
      const std::byte* bytes = memory.data();
      for (size_t i = memory.size(); i < memory.size() + Memory::slack; ++i) {
        if (bytes[i] != poison_at(i))
          throw std::logic_error("a kernel wrote past the end of " + name);
      }
    }
  }
  return fault;
}

}  // namespace fg::runtime
