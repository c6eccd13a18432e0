// Compiling ahead of time: the JIT's kernels in one object, under functions that C can call.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::codegen {

/// Steps that share one workspace, which their caller provides. All places are bytes into it.
struct Library {
  /// Becomes `int32_t symbol(workspace, int64_t steps)`, which returns 1 if a check failed.
  struct Function {
    std::string symbol;
    ir::Module module;
    std::map<std::pair<ir::Buffer::Space, std::string>, int64_t> places;
  };

  struct Contents {
    int64_t place = 0;
    std::span<const std::byte> bytes;
  };

  /// `int32_t init(workspace)` clears it and copies the contents in. It also starts any threads,
  /// which `void stop(workspace)` ends, and returns 1 if it cannot.
  std::string init_symbol, stop_symbol;
  std::vector<Function> functions;
  std::vector<Contents> contents;
  int64_t fault_place = 0;  // of a runtime::IndexFault
  int64_t free_place = 0;   // from here on the workspace is the code generator's
};

struct CompiledLibrary {
  std::string object;
  int64_t workspace_bytes = 0;
  bool needs_runtime = false;
};

CompiledLibrary compile_library(const Library& library, const ir::Target& target);

/// The first place from `place` on at which a buffer may start.
int64_t aligned_place(int64_t place);

}  // namespace fg::codegen
