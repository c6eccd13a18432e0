#include "frontend/interpreted.h"

#include "ir/interpreter.h"

namespace fg {
namespace {

class Interpreted : public runtime::Executable {
 public:
  Interpreted(ir::Graph graph, runtime::Bindings bindings)
      : graph_(std::move(graph)), bindings_(std::move(bindings)) {}

  std::optional<runtime::IndexFault> run(int64_t steps) override {
    for (int64_t step = 0; step < steps; ++step) {
      const ir::Interpretation result = ir::interpret(
          graph_, [&](const ir::Node& leaf) { return ir::load(leaf.type, address(leaf)); });
      if (result.bad_id) return runtime::IndexFault{result.bad_id->id, result.bad_id->bound};
      write(result);
    }
    return std::nullopt;
  }

  std::vector<double> profile(int64_t steps) override {
    run(steps);
    return {};
  }

 private:
  std::byte* address(const ir::Node& leaf) const {
    return (leaf.op == ir::Op::input ? bindings_.inputs : bindings_.states).at(leaf.text).data();
  }

  void write(const ir::Interpretation& result) const {
    for (size_t i = 0; i < graph_.outputs.size(); ++i) {
      const auto& [name, value] = graph_.outputs[i];
      ir::store(result.outputs[i], graph_[value].type.dtype, bindings_.outputs.at(name).data());
    }
    for (size_t i = 0; i < graph_.updates.size(); ++i) {
      const ir::Node& state = graph_[graph_.updates[i].state];
      ir::store(result.updates[i], state.type.dtype, address(state));
    }
  }

  ir::Graph graph_;
  runtime::Bindings bindings_;
};

}  // namespace

std::unique_ptr<runtime::Executable> make_interpreted(ir::Graph graph, runtime::Bindings bindings) {
  return std::make_unique<Interpreted>(std::move(graph), std::move(bindings));
}

}  // namespace fg
