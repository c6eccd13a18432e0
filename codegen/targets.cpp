#include "codegen/targets.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <algorithm>
#include <array>

#include "codegen/bfloat16.h"
#include "ir/error.h"
#include "runtime/platform.h"

namespace fg::codegen {
namespace {

struct InstructionSet {
  std::string_view name;
  llvm::Triple::ArchType architecture;
  std::string_view cpu;
  int lanes, registers;
};

// Best first, for each architecture.
constexpr std::array instruction_sets{
    InstructionSet{"avx512", llvm::Triple::x86_64, "x86-64-v4", 16, 32},
    InstructionSet{"avx2", llvm::Triple::x86_64, "x86-64-v3", 8, 16},
    InstructionSet{"generic", llvm::Triple::x86_64, "x86-64-v2", 4, 16},
    InstructionSet{"generic", llvm::Triple::aarch64, "generic", 4, 32},
};

const llvm::StringMap<bool>& host_features() {
  static const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  return features;
}

bool host_has(std::string_view cpu) {
  if (!llvm::Triple(llvm::sys::getProcessTriple()).isX86()) return true;
  llvm::SmallVector<llvm::StringRef> needed;
  llvm::X86::getFeaturesForCPU(cpu, needed);
  return std::ranges::all_of(needed, [](llvm::StringRef feature) {
    return !host_features().contains(feature) || host_features().lookup(feature);
  });
}

}  // namespace

ir::Target make_target(std::string_view name, std::string_view triple) {
  const llvm::Triple machine(triple.empty() ? llvm::sys::getProcessTriple()
                                            : llvm::Triple::normalize(triple));
  const auto* set = std::ranges::find_if(instruction_sets, [&](const InstructionSet& candidate) {
    if (candidate.architecture != machine.getArch()) return false;
    if (name != "native") return candidate.name == name;
    return triple.empty() ? host_has(candidate.cpu) : candidate.name == "generic";
  });
  if (set == instruction_sets.end()) {
    fail(
        "there is no target '{}' for {}; x86-64 has native, avx512, avx2 and generic, and AArch64 "
        "has native and generic",
        name, machine.str());
  }
  const runtime::CacheSizes caches = runtime::cache_sizes();
  return {machine.str(), std::string(set->cpu), set->lanes, set->registers, caches.l1, caches.l2,
          caches.l3};
}

bool has_bfloat16(const ir::Target& target) {
  return target.cpu == instruction_sets[0].cpu && runs_here(target) &&
         host_features().lookup(bfloat16_feature);
}

std::string extra_features(const ir::Target& target) {
  if (!llvm::Triple(target.triple).isX86()) return "";
  // The few processors of these levels that cannot prefetch for writing ignore the instruction.
  return target.bfloat16 ? fmt::format("+prfchw,+{}", bfloat16_feature) : "+prfchw";
}

bool runs_here(const ir::Target& target) {
  return target.triple == llvm::sys::getProcessTriple() && host_has(target.cpu);
}

}  // namespace fg::codegen
