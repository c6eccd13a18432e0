// Compiling ahead of time, for a C program that has neither LLVM nor this library.
// docs/export.md describes what it gets.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "frontend/graph.h"
#include "frontend/options.h"

namespace fg {

/// A step that becomes the C function `<the export's name>_<name>`.
struct ExportedFunction {
  /// As `compile` takes them: the outputs, and every update that their graph declares.
  ExportedFunction(std::string name, const Outputs& outputs);
  ExportedFunction(std::string name, ir::Graph graph, Weights weights)
      : name(std::move(name)), graph(std::move(graph)), weights(std::move(weights)) {}

  std::string name;
  ir::Graph graph;
  Weights weights;
};

struct ExportOptions {
  /// Of the two files, and the start of every name in them.
  std::string name = "model";
  /// As for `compile`, except that there is one thread unless `threads` asks for more.
  CompileOptions compile;
  /// Another machine, such as "arm64-apple-macos11". There the target `native` is `generic`.
  std::string triple;
  /// C code for the end of the header.
  std::string appendix;
};

struct ExportedFiles {
  std::filesystem::path object, header;
  int64_t workspace_bytes = 0;
};

/// Writes an object file, with the present weights in it, and its C header. The functions must
/// share their weights. Replaces no file but those of an earlier export.
ExportedFiles export_c(const std::vector<ExportedFunction>& functions,
                       const std::filesystem::path& folder, const ExportOptions& options = {});

}  // namespace fg
