#include "frontend/inspect.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "codegen/compile.h"
#include "frontend/backend.h"
#include "ir/error.h"
#include "ir/kernel_graphviz.h"
#include "ir/kernel_summary.h"
#include "ir/kernel_text.h"
#include "ir/text.h"

namespace fg {
namespace {

struct Subject {
  ir::Graph graph;
  Weights weights;
  passes::Settings settings;

  ir::Module plan(const passes::Observer& observer = {}) const {
    return passes::plan(graph, settings, observer);
  }
};

/// A layer is the parameters whose names agree up to the last dot.
std::string show_layers(const Subject& subject) {
  struct Layer {
    std::string name, result;
    std::vector<std::string> tensors;
    int64_t parameters = 0;
  };
  std::vector<Layer> layers;
  std::map<ir::NodeId, size_t> layer_of;  // for parameters, and views of them
  for (ir::NodeId id = 0; id < subject.graph.size(); ++id) {
    const ir::Node& node = subject.graph[id];
    if (node.op == ir::Op::state && subject.weights.role(node.text) == Role::parameter) {
      const size_t dot = node.text.rfind('.');
      auto layer = std::ranges::find(layers, node.text.substr(0, dot), &Layer::name);
      if (layer == layers.end()) layer = layers.insert(layer, {node.text.substr(0, dot)});
      layer->tensors.push_back((dot == std::string::npos ? "" : node.text.substr(dot + 1) + " ") +
                               ir::to_string(node.type.shape));
      layer->parameters += node.type.elements();
      layer_of[id] = layer - layers.begin();
    }
    for (const ir::NodeId operand : node.operands) {
      if (!layer_of.contains(operand)) continue;
      std::string& result = layers[layer_of[operand]].result;
      if (ir::is_view(node.op)) layer_of[id] = layer_of[operand];
      if (!ir::is_view(node.op) && result.empty()) result = ir::to_string(node.type.shape);
    }
  }
  constexpr std::string_view row = "{:<24} {:<18} {:>12}  {}\n";
  std::string text = fmt::format(row, "layer", "output", "parameters", "tensors");
  for (const Layer& layer : layers) {
    text += fmt::format(row, layer.name, layer.result, layer.parameters,
                        fmt::join(layer.tensors, ", "));
  }
  return text + fmt::format("{:<43} {:>12}\n", "total", subject.weights.parameter_count());
}

std::string loop_list(const ir::Block& block) {
  std::string text;
  for (const ir::Statement& statement : block) {
    const auto* loop = std::get_if<ir::Loop>(&statement);
    if (!loop) continue;
    text += "    loop over";
    for (const ir::LoopAxis& axis : loop->axes)
      text += fmt::format(" [{} by {}]", axis.extent.size, axis.tile);
    text += (loop->is_shared() ? fmt::format(" on {} threads\n", loop->threads) : "\n") +
            loop_list(loop->body);
  }
  return text;
}

std::string show_groups(const Subject& subject) {
  const ir::Module module = subject.plan();
  std::string text;
  for (size_t i = 0; i < module.kernels.size(); ++i) {
    const ir::Kernel& kernel = module.kernels[i];
    const ir::KernelSummary summary = ir::summarize(module, kernel);
    text += fmt::format("kernel {}: {} nest{}: {}\n{}    ended because {}\n", i, summary.nests,
                        summary.nests == 1 ? "" : "s", summary.op_list(), loop_list(kernel.body),
                        kernel.reason);
  }
  return text + fmt::format("threads: {}; temporaries: {} bytes; scratch: {} bytes a thread\n",
                            module.threads, module.bytes(ir::Buffer::Space::temporary),
                            module.bytes(ir::Buffer::Space::scratch));
}

std::string show_passes(const Subject& subject) {
  std::string text;
  subject.plan([&](const passes::Pass& pass, const passes::Stage& /*stage*/, double seconds) {
    text += fmt::format("{:<14}{:8.2f} ms  {}\n", pass.name, 1e3 * seconds, pass.summary);
  });
  return text;
}

std::string show_after(const Subject& subject, std::string_view name) {
  std::string text;
  subject.plan([&](const passes::Pass& pass, const passes::Stage& stage, double /*seconds*/) {
    if (pass.name == name) text = passes::to_string(stage);
  });
  if (text.empty()) fail("the pass {} does not run on this device, or with fusion off", name);
  return text;
}

struct NamedView {
  std::string_view name;
  std::string (*show)(const Subject&);
};

constexpr std::array named_views{
    NamedView{"groups", show_groups},
    NamedView{"summary", show_layers},
    NamedView{"graph", [](const Subject& s) { return ir::to_string(s.graph); }},
    NamedView{"gradients", [](const Subject& s) { return show_after(s, "simplify"); }},
    NamedView{"kernels", [](const Subject& s) { return ir::to_string(s.plan()); }},
    NamedView{"llvm",
              [](const Subject& s) { return codegen::llvm_ir(s.plan(), s.settings.target); }},
    NamedView{"assembly",
              [](const Subject& s) { return codegen::assembly(s.plan(), s.settings.target); }},
    NamedView{"dot", [](const Subject& s) { return ir::to_graphviz(s.plan()); }},
    NamedView{"passes", show_passes},
};

}  // namespace

std::vector<std::string> inspection_stages() {
  std::vector<std::string> names;
  names.reserve(named_views.size() + passes::pipeline().size());
  for (const NamedView& view : named_views) names.emplace_back(view.name);
  for (const passes::Pass& pass : passes::pipeline()) names.emplace_back(pass.name);
  return names;
}

std::string inspect(const Outputs& outputs, const std::string& stage,
                    const CompileOptions& options) {
  const std::vector<std::string> stages = inspection_stages();
  if (std::ranges::count(stages, stage) == 0)
    fail("there is no stage '{}'; there are {}", stage, fmt::join(stages, ", "));
  if (outputs.empty()) fail("there is nothing to inspect without outputs");
  const Graph graph = outputs[0].tensor.graph();
  const Subject subject{graph.lower(outputs), graph.weights(), settings_for(options)};
  const auto* view = std::ranges::find(named_views, stage, &NamedView::name);
  return view != named_views.end() ? view->show(subject) : show_after(subject, stage);
}

}  // namespace fg
