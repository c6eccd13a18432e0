#pragma once

#include <memory>
#include <string>

namespace llvm::orc {
class LLJIT;
}

namespace fg::codegen {

/// Links objects into this process, for as long as it lives. With FUSEGRAD_SYMBOLS set in the
/// environment, gdb and perf learn their functions' names.
class Jit {
 public:
  Jit();
  ~Jit();

  /// The address of `function`, which `object` defines.
  void* link(const std::string& object, const std::string& function);

 private:
  std::unique_ptr<llvm::orc::LLJIT> jit_;
};

}  // namespace fg::codegen
