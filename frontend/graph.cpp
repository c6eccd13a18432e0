#include "frontend/graph.h"

#include <set>

#include "frontend/ops.h"
#include "frontend/trace.h"

namespace fg {

Graph::Graph(Weights weights) : trace_(std::make_shared<Trace>(std::move(weights))) {}

Weights& Graph::weights() const { return trace_->weights; }

Tensor Graph::input(const std::string& name, DType dtype, const Shape& shape, Where where) const {
  return trace_->at(where).leaf(ir::Op::input, name, {dtype, shape});
}

Tensor Graph::parameter(const std::string& name, const Shape& shape, const Init& init,
                        Where where) const {
  return state(name, f32, shape, init, Role::parameter, where);
}

Tensor Graph::state(const std::string& name, DType dtype, const Shape& shape, const Init& init,
                    Role role, Where where) const {
  trace_->at(where).located([&] { weights().declare(name, {dtype, shape}, role, init); });
  return trace_->leaf(ir::Op::state, name, {dtype, shape});
}

Tensor Graph::table(const std::string& name, const Data& data, const Shape& shape,
                    Where where) const {
  Tensor tensor = state(name, data.dtype, shape, init::zeros(), Role::data, where);
  trace_->located([&] { weights().set(name, data); });
  return tensor;
}

Tensor Graph::stored(const std::string& name, Where where) const {
  const Array array = trace_->at(where).located([&] { return weights()[name]; });
  return trace_->leaf(ir::Op::state, name, array.type());
}

Tensor Graph::setting(const std::string& name, const Data& value, Where where) const {
  Tensor tensor = state(name, value.dtype, {}, init::zeros(), Role::optimizer, where);
  trace_->located([&] { weights().set(name, value); });
  return tensor;
}

void Graph::update(const Arg& state, const Arg& next) const {
  const ir::Node& node = trace()[trace_->id_of(state)];
  if (node.op != ir::Op::state) trace_->fail("only a state or a parameter can be updated");
  if (next.type() != node.type) {
    trace_->fail("\"{}\" is {}, but its next value is {}", node.text, describe(state),
                 describe(next));
  }
  if (!trace_->next_values.emplace(state.id(), trace_->id_of(next)).second) {
    trace_->fail("\"{}\" already has a next value in this graph", node.text);
  }
}

Tensor Graph::full(const Shape& shape, double value, DType dtype, Where where) const {
  return trace_->tensor(trace_->at(where).constant({dtype, shape}, value));
}

Tensor Graph::zeros(const Shape& shape, DType dtype, Where where) const {
  return full(shape, 0, dtype, where);
}

Tensor Graph::ones(const Shape& shape, DType dtype, Where where) const {
  return full(shape, 1, dtype, where);
}

Tensor Graph::arange(int64_t count, Where where) const { return iota({count}, 0, where); }

Tensor Graph::iota(const Shape& shape, int axis, Where where) const {
  return trace_->tensor(trace_->iota(shape, trace_->at(where).axis_of(shape, axis)));
}

Tensor Graph::step() const { return state(setting::step, i64, {}, init::zeros(), Role::optimizer); }

Tensor Graph::counter(const std::string& name, Role role) const {
  Tensor count = state(name, i64, {}, init::zeros(), role);
  if (!trace_->next_values.contains(count.id())) update(count, count + 1);
  return count;
}

void Graph::set_random_clock(const Arg& clock) const {
  if (clock.type() != Type{i64, {}}) trace_->fail("the clock is {}, not i64[]", describe(clock));
  trace_->randomness.clock = trace_->id_of(clock);
  trace_->randomness.key.reset();
}

Outputs Graph::trainable() const {
  Outputs parameters;
  for (ir::NodeId id = 0; id < trace_->size(); ++id) {
    const ir::Node& node = trace()[id];
    if (node.op == ir::Op::state && weights().role(node.text) == Role::parameter &&
        !weights().is_frozen(node.text)) {
      parameters.push_back({node.text, trace_->tensor(id)});
    }
  }
  return parameters;
}

Outputs Graph::inputs() const {
  Outputs all;
  for (ir::NodeId id = 0; id < trace_->size(); ++id) {
    if (trace()[id].op == ir::Op::input) all.push_back({trace()[id].text, trace_->tensor(id)});
  }
  return all;
}

Tensor watch(const std::string& name, const Arg& x, Watch kind) {
  const DType dtype = kind == Watch::classes ? i32 : f32;
  if (x.dtype() != dtype) {
    x.trace().fail("watch: \"{}\" is {}, not {}", name, describe(x), ir::name_of(dtype));
  }
  x.trace().watched.push_back({name, kind, x.id()});
  return x;
}

std::vector<Watched> Graph::watched() const {
  std::vector<Watched> all;
  for (const auto& [name, kind, id] : trace_->watched) {
    all.push_back({name, kind, trace_->tensor(id)});
  }
  return all;
}

ir::Graph Graph::lower(const Outputs& outputs) const {
  ir::Graph whole = trace_->graph({}, {});
  for (const auto& [name, tensor] : outputs) whole.outputs.push_back({name, trace_->id_of(tensor)});
  for (const auto& [state, next] : trace_->next_values) whole.updates.push_back({state, next});
  ir::Graph graph = ir::without_dead_nodes(whole);
  // An input that nothing needs stays, so that callers may still supply it.
  std::set<std::string> needed;
  for (const ir::Node& node : graph.nodes) {
    if (node.op == ir::Op::input) needed.insert(node.text);
  }
  for (const ir::Node& node : whole.nodes) {
    if (node.op == ir::Op::input && !needed.contains(node.text)) graph.nodes.push_back(node);
  }
  return graph;
}

}  // namespace fg
