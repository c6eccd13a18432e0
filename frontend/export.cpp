#include "frontend/export.h"

#include <algorithm>
#include <fstream>
#include <set>

#include "codegen/library.h"
#include "frontend/backend.h"
#include "frontend/c_header.h"
#include "ir/verify.h"
#include "runtime/executable.h"
#include "runtime/platform.h"

namespace fg {
namespace {

/// Gives each tensor its place in the workspace, for the object and the header alike.
class Exporter {
 public:
  explicit Exporter(const ExportOptions& options) {
    require_c_name(options.name);
    if (options.compile.device != Device::cpu) fail("only code for the CPU can be exported");
    CompileOptions compile = options.compile;
    compile.threads = compile.threads == 0 ? 1 : compile.threads;
    settings_ = settings_for(compile, options.triple);
    header_ = {.name = options.name, .target = settings_.target, .appendix = options.appendix};
    library_ = {.init_symbol = options.name + "_init", .stop_symbol = options.name + "_stop"};
  }

  void add_states(const ExportedFunction& function) {
    ir::verify(function.graph);
    Weights weights = function.weights;
    for (const ir::Node& node : function.graph.nodes) {
      if (node.op != ir::Op::state) continue;
      const Role role = weights.contains(node.text) ? weights.role(node.text) : Role::buffer;
      const std::span<const std::byte> bytes = weights.declare(node.text, node.type, role).bytes();
      if (const auto known = states_.find(node.text); known != states_.end()) {
        if (known->second.bytes.data() == bytes.data()) continue;
        fail("exported functions must share their weights, but two have a \"{}\"", node.text);
      }
      const codegen::Library::Contents contents{place({"state", node.text, "state", node.type}),
                                                bytes};
      states_[node.text] = contents;
      if (std::ranges::count(bytes, std::byte{0}) < std::ssize(bytes)) {
        library_.contents.push_back(contents);
      }
    }
    header_.state_bytes = end_;
  }

  void add_function(const ExportedFunction& function) {
    using Space = ir::Buffer::Space;
    require_c_name(function.name);
    if (!taken_.insert(function.name).second) {
      fail("an exported function cannot be named '{}': that name is taken", function.name);
    }
    const ir::Graph& graph = function.graph;
    codegen::Library::Function planned{header_.name + "_" + function.name,
                                       passes::plan(graph, settings_)};
    for (const ir::Node& node : graph.nodes) {
      if (node.op == ir::Op::state) {
        planned.places[{Space::state, node.text}] = states_.at(node.text).place;
      } else if (node.op == ir::Op::input) {
        planned.places[{Space::input, node.text}] =
            place({function.name, node.text, "input", node.type});
      }
    }
    for (const auto& [name, value] : graph.outputs) {
      planned.places[{Space::output, name}] =
          place({function.name, name, "output", graph[value].type});
    }
    library_.functions.push_back(std::move(planned));
    header_.functions.push_back(function.name);
  }

  ExportedFiles write(const std::filesystem::path& folder) {
    library_.fault_place = end_;
    library_.free_place = codegen::aligned_place(end_ + sizeof(runtime::IndexFault));
    const codegen::CompiledLibrary compiled = codegen::compile_library(library_, settings_.target);
    header_.public_bytes = library_.free_place;
    header_.workspace_bytes = compiled.workspace_bytes;
    header_.needs_runtime = compiled.needs_runtime;

    const ExportedFiles files{folder / (header_.name + ".o"), folder / (header_.name + ".h"),
                              compiled.workspace_bytes};
    require_replaceable(files);
    std::error_code error;
    create_directories(folder, error);
    if (error) fail("cannot make the folder '{}': {}", folder.string(), error.message());
    // An object without its header would look like the user's own, so the header goes first. If
    // the object then fails, no older one is left that the header does not describe.
    remove(files.object);
    runtime::replace_file(files.header, header_.text());
    runtime::replace_file(files.object, compiled.object);
    return files;
  }

 private:
  int64_t place(const CHeader::Member& member) {
    header_.members.push_back(member);
    return std::exchange(end_, codegen::aligned_place(end_ + member.type.bytes()));
  }

  static void require_replaceable(const ExportedFiles& files) {
    std::string start(CHeader::first_line.size(), ' ');
    std::ifstream(files.header).read(start.data(), std::ssize(start));
    for (const std::filesystem::path& file : {files.header, files.object}) {
      if (start == CHeader::first_line || !exists(file)) continue;
      fail("{} is not from an export: choose another folder or name", file.string());
    }
  }

  passes::Settings settings_;
  CHeader header_;
  codegen::Library library_;
  std::map<std::string, codegen::Library::Contents> states_;
  std::set<std::string> taken_ = {"init", "stop", "workspace"};
  int64_t end_ = 0;
};

Graph graph_to_export(const Outputs& outputs) {
  if (outputs.empty()) fail("an exported function needs an output");
  return outputs.front().tensor.graph();
}

}  // namespace

ExportedFunction::ExportedFunction(std::string name, const Outputs& outputs)
    : ExportedFunction(std::move(name), graph_to_export(outputs).lower(outputs),
                       graph_to_export(outputs).weights()) {}

ExportedFiles export_c(const std::vector<ExportedFunction>& functions,
                       const std::filesystem::path& folder, const ExportOptions& options) {
  if (functions.empty()) fail("there is no function to export");
  Exporter exporter(options);
  for (const ExportedFunction& function : functions) exporter.add_states(function);
  for (const ExportedFunction& function : functions) exporter.add_function(function);
  return exporter.write(folder);
}

}  // namespace fg
