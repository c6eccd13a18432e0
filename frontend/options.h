#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "ir/partition.h"
#include "ir/target.h"

namespace fg {
namespace runtime {
class Gpu;
class Ranks;
}  // namespace runtime

using ir::Parallel;

enum class Device : uint8_t {
  cpu,
  cuda,         // an NVIDIA GPU
  interpreter,  // slow, in float64: the reference for everything else
};

enum class Precision : uint8_t {
  f32,
  /// Large products round their factors to bfloat16, where the machine is faster for it. Sums,
  /// weights and everything else stay f32.
  bf16,
};

struct CompileOptions {
  /// Off gives the same code generator one kernel for each op.
  bool fusion = true;
  /// With 0 the compiler chooses, up to the cores that the process may use.
  int threads = 0;
  /// The instruction set: native, avx512, avx2 or generic; for cuda, native, sm_80 or sm_90.
  std::string target = "native";
  Device device = Device::cpu;
  Precision precision = Precision::f32;
  /// For cuda, in place of the driver's first card.
  std::shared_ptr<runtime::Gpu> gpu;
  /// For tests of the compiler, on a CPU: slow, but stray reads and writes by kernels show.
  bool checked = false;
  /// Changes what the compiler assumes of the machine, such as the sizes of its caches.
  std::function<void(ir::Target&)> adjust_target;
  /// How to split the step among the processes that mpirun started. Each of them must then compile
  /// and run the same programs on the same inputs, and gets the whole outputs.
  Parallel parallel = Parallel::none;
  /// In place of those processes.
  std::shared_ptr<runtime::Ranks> ranks;
};

}  // namespace fg
