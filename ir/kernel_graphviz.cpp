#include "ir/kernel_graphviz.h"

#include <fmt/format.h>

#include <map>
#include <set>

#include "ir/kernel_summary.h"

namespace fg::ir {
namespace {

/// Inside quotes, DOT reads escapes and character entities.
std::string dot_escaped(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    if (c == '"' || c == '\\') escaped += '\\';
    escaped += c == '&' ? "&amp;" : std::string(1, c);
  }
  return escaped;
}

}  // namespace

std::string to_graphviz(const Module& module) {
  std::string text =
      "digraph step {\n  node [shape=box, fontname=Helvetica];\n  edge [fontname=Helvetica, "
      "fontsize=10];\n";
  std::set<std::string> lines;
  const auto add = [&](const std::string& line) {
    if (lines.insert(line).second) text += "  " + line + ";\n";
  };
  const auto external = [&](BufferId id) {
    const Buffer& buffer = module.buffers[id];
    add(fmt::format(R"(b{} [shape=ellipse, label="{}\n{}"])", id, dot_escaped(buffer.name),
                    to_string(buffer.type)));
    return fmt::format("b{}", id);
  };
  std::map<BufferId, std::set<int>> writers;
  for (int id = 0; id < module.kernels.size(); ++id) {
    add(fmt::format(R"(k{} [style=filled, fillcolor=lightyellow, label="kernel {}\n{}"])", id, id,
                    summarize(module, module.kernels[id]).op_list()));
    for_each_nest(module.kernels[id].body, [&](const Nest& nest) {
      for (const Instruction& access : nest.body) {
        if (access.buffer == none) continue;
        const Buffer& buffer = module.buffers[access.buffer];
        if (buffer.is_external() && access.writes()) {
          add(fmt::format("k{} -> {} [style=dashed, constraint=false]", id,
                          external(access.buffer)));
        } else if (buffer.is_external()) {
          add(fmt::format("{} -> k{}", external(access.buffer), id));
        } else if (access.writes()) {
          writers[access.buffer].insert(id);
        } else {
          for (const int writer : writers[access.buffer]) {
            if (writer != id)
              add(fmt::format(R"(k{} -> k{} [label="{}"])", writer, id, to_string(buffer.type)));
          }
        }
      }
    });
  }
  return text + "}\n";
}

}  // namespace fg::ir
