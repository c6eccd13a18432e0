#pragma once

#include <cstdint>
#include <string>

namespace fg {

enum class Device : uint8_t {
  cpu,
  interpreter,  // slow, in float64: the reference for everything else
};

struct CompileOptions {
  /// Off gives the same code generator one kernel for each op.
  bool fusion = true;
  /// With 0 the compiler chooses, up to the cores that the process may use.
  int threads = 0;
  /// The instruction set: native, avx512, avx2 or generic.
  std::string target = "native";
  Device device = Device::cpu;
};

}  // namespace fg
