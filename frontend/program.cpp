#include "frontend/program.h"

#include <algorithm>
#include <ostream>

#include "frontend/backend.h"
#include "frontend/shares.h"
#include "frontend/trace.h"
#include "ir/verify.h"

namespace fg {

const Array& Results::operator[](std::string_view name) const {
  for (const auto& [own, array] : arrays_) {
    if (own == name) return array;
  }
  fail("the program has no output \"{}\"", name);
}

const Array& Results::front() const {
  if (arrays_.empty()) fail("the program has no output");
  return arrays_.front().second;
}

Program::Program(ir::Graph graph, Weights weights, const CompileOptions& options)
    : graph_(std::move(graph)), weights_(std::move(weights)), options_(options) {
  ir::verify(graph_);
  const std::vector<int> uses = ir::use_counts(graph_);
  runtime::Bindings bindings;
  for (ir::NodeId id = 0; id < graph_.size(); ++id) {
    const std::string& name = graph_[id].text;
    if (graph_[id].op == ir::Op::input) {
      inputs_.push_back({name, Array(graph_[id].type), uses[id] > 0});
      bindings.inputs[name] = inputs_.back().array.memory();
    } else if (graph_[id].op == ir::Op::state) {
      const Role role = weights_.contains(name) ? weights_.role(name) : Role::buffer;
      bindings.states[name] = weights_.declare(name, graph_[id].type, role).memory();
      if (options_.device != Device::cuda) host_states_.push_back(bindings.states[name]);
    }
  }
  for (const auto& [name, value] : graph_.outputs) {
    const Array array(graph_[value].type);
    results_.arrays_.emplace_back(name, array);
    bindings.outputs[name] = array.memory();
  }
  if (options_.parallel != Parallel::none && !options_.ranks) options_.ranks = runtime::world();
  if (options_.parallel == Parallel::none || options_.ranks->count() == 1) {
    executable_ = make_executable(graph_, bindings, options_);
    return;
  }
  bindings.ranks = options_.ranks;
  RankStep step = make_rank_step(graph_, bindings, options_);
  executable_ = std::move(step.executable);
  split_states_ = std::move(step.split_states);
  exchanged_bytes_ = step.exchanged_bytes;
}

void Program::settle_shares() {
  Shares& shares = weights_.shares();
  if (shares.empty() && split_states_.empty()) return;
  for (const ir::Node& node : graph_.nodes) {
    if (node.op != ir::Op::state) continue;
    if (split_states_.contains(node.text)) {
      shares.keep_own_rows(node.text, weights_[node.text], options_.ranks);
    } else {
      shares.collect(node.text);
    }
  }
}

void Program::feed(std::string_view name, const Data& data) {
  const auto input = std::ranges::find(inputs_, name, &Input::name);
  if (input == inputs_.end()) fail("the program has no input \"{}\"", name);
  data.copy_to(input->array, name);
  input->missing = false;
}

const Results& Program::operator()(std::initializer_list<Feed> feeds) {
  for (const auto& [name, data] : feeds) feed(name, data);
  return run(1);
}

const Results& Program::run(int64_t steps) {
  if (steps < 0) fail("a program cannot take {} steps", steps);
  for (const Input& input : inputs_) {
    if (input.missing) fail("the input \"{}\" was not given", input.name);
  }
  for (const runtime::Memory& state : host_states_) state.data();  // a GPU may have changed it
  settle_shares();
  if (const auto fault = executable_->run(steps)) {
    fail("the id {} is out of range: it must be from 0 to {}", fault->id, fault->bound - 1);
  }
  return results_;
}

Program compile(const Outputs& outputs, const CompileOptions& options) {
  if (outputs.empty()) fail("a program needs an output");
  const Graph graph = outputs.front().tensor.graph();
  return {graph.lower(outputs), graph.weights(), options};
}

Program compile(const Tensor& output, const CompileOptions& options) {
  return compile(Outputs{{"result", output}}, options);
}

Array eval(const Arg& x) {
  const Trace& t = x.trace();
  return t.located([&] {
    Program program(ir::without_dead_nodes(t.graph({{"result", x.id()}}, {})), t.weights);
    return program().front();
  });
}

std::ostream& operator<<(std::ostream& stream, const Tensor& x) { return stream << eval(x); }

}  // namespace fg
