#include "frontend/compare.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "frontend/array.h"
#include "frontend/backend.h"
#include "frontend/interpreted.h"
#include "ir/interpreter.h"
#include "passes/autodiff.h"

namespace fg {
namespace {

/// Tensors by their kind and name, as in "state", "w".
using Tensors = std::map<std::pair<std::string_view, std::string>, Array>;

/// For each node, a bound on integers that keeps the ids made from them in range, as a rule.
std::vector<int64_t> integer_bounds(const ir::Graph& graph) {
  std::vector<int64_t> bounds(graph.size(), 100);
  for (ir::NodeId id = graph.size() - 1; id >= 0; --id) {
    const ir::Node& node = graph[id];
    const auto range = ir::id_range(graph, node);
    for (const ir::NodeId operand : node.operands) {
      if (range && operand == range->ids) bounds[operand] = std::min(bounds[operand], range->bound);
      if (node.type.dtype == f32 || node.op == ir::Op::rem) continue;
      bounds[operand] = std::min(bounds[operand], bounds[id]);
    }
  }
  return bounds;
}

/// Floats in [-1, 1) and integers in [0, bound). They depend on the name, not on the node's place.
Array seeded(const ir::Node& leaf, int64_t bound, uint64_t seed) {
  std::vector<uint64_t> words(leaf.text.begin(), leaf.text.end());
  words.push_back(seed);
  std::seed_seq sequence(words.begin(), words.end());
  std::mt19937_64 engine(sequence);
  ir::Value value(leaf.type.elements());
  for (ir::Scalar& element : value) {
    if (leaf.type.dtype == f32) {
      element.real = static_cast<double>(engine() >> 40) * 0x1p-23 - 1;
    } else {
      element.integer = static_cast<int64_t>(engine() % (leaf.type.dtype == boolean ? 2 : bound));
    }
  }
  Array array(leaf.type);
  ir::store(value, leaf.type.dtype, array.bytes().data());
  return array;
}

Tensors seeded_tensors(const ir::Graph& graph, uint64_t seed) {
  const std::vector<int64_t> bounds = integer_bounds(graph);
  Tensors tensors;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    const ir::Node& node = graph[id];
    if (!ir::is_named_leaf(node.op)) continue;
    tensors[{ir::info(node.op).name, node.text}] = seeded(node, bounds[id], seed);
  }
  for (const auto& [name, value] : graph.outputs) {
    tensors[{"output", name}] = Array(graph[value].type);
  }
  return tensors;
}

runtime::Bindings bindings_of(const Tensors& tensors) {
  runtime::Bindings bindings;
  for (const auto& [key, array] : tensors) {
    const auto& [kind, name] = key;
    auto& names =
        kind == "input" ? bindings.inputs : (kind == "state" ? bindings.states : bindings.outputs);
    names[name] = array.memory();
  }
  return bindings;
}

/// Whether each input, state and output of `graph` is among `tensors`, with the same type.
bool fits_interface(const ir::Graph& graph, const Tensors& tensors) {
  const auto has = [&](std::string_view kind, const std::string& name, const Type& type) {
    const auto found = tensors.find({kind, name});
    return found != tensors.end() && found->second.type() == type;
  };
  const auto leaf_fits = [&](const ir::Node& node) {
    return !ir::is_named_leaf(node.op) || has(ir::info(node.op).name, node.text, node.type);
  };
  const auto output_fits = [&](const ir::Output& output) {
    return has("output", output.name, graph[output.value].type);
  };
  return std::ranges::all_of(graph.nodes, leaf_fits) &&
         std::ranges::all_of(graph.outputs, output_fits);
}

/// Roughly how many elements the interpreter computes to take every `grad` by differences.
double difference_work(const ir::Graph& graph) {
  double elements = 0, evaluations = 1;
  for (const ir::Node& node : graph.nodes) {
    const auto size = static_cast<double>(node.type.elements());
    elements += size;
    if (node.op == ir::Op::grad) evaluations += 2 * size;
  }
  return elements * evaluations;
}

std::optional<std::string> first_difference(const Array& expected, const Array& actual,
                                            double tolerance) {
  const ir::Value wanted = ir::load(expected.type(), expected.bytes().data());
  const ir::Value got = ir::load(actual.type(), actual.bytes().data());
  double scale = 1;
  for (const ir::Scalar& x : wanted) {
    if (std::isfinite(x.real)) scale = std::max(scale, std::abs(x.real));
  }
  for (size_t i = 0; i < wanted.size(); ++i) {
    const double a = wanted[i].real, b = got[i].real;
    const bool close =
        a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= tolerance * scale;
    if (close && wanted[i].integer == got[i].integer) continue;
    return fmt::format("element {} of {} is {}, not {}", i, ir::to_string(expected.type()),
                       ir::to_string(got[i], expected.dtype()),
                       ir::to_string(wanted[i], expected.dtype()));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> compare_with_interpreter(const ir::Graph& reference,
                                                    const passes::Stage& candidate,
                                                    const CompileOptions& options,
                                                    const CompareOptions& how) {
  ir::require_interpretable(reference);
  const auto* graph = std::get_if<ir::Graph>(&candidate);
  if (graph && !fits_interface(*graph, seeded_tensors(reference, how.seed))) {
    return "the inputs, states or outputs differ";
  }
  const auto bind = [&](const runtime::Bindings& bindings) {
    return std::visit([&](const auto& form) { return make_executable(form, bindings, options); },
                      candidate);
  };
  return compare_with_interpreter(reference, bind, how);
}

std::optional<std::string> compare_with_interpreter(const ir::Graph& reference, const Bind& bind,
                                                    const CompareOptions& how) {
  ir::require_interpretable(reference);
  const Tensors expected = seeded_tensors(reference, how.seed);
  Tensors actual = expected;
  for (auto& [key, array] : actual) {
    array = Array(array.type(), runtime::Memory::guarded(array.bytes().size()));
    Data(expected.at(key)).copy_to(array, key.second);
  }

  const bool by_differences = difference_work(reference) <= how.difference_budget;
  const auto oracle = make_interpreted(by_differences ? reference : passes::autodiff(reference),
                                       bindings_of(expected));
  const auto subject = bind(bindings_of(actual));
  for (int step = 1; step <= how.steps; ++step) {
    const bool should_fail = oracle->run(1).has_value();
    if (subject->run(1).has_value() != should_fail) {
      return fmt::format("step {} {} an id", step, should_fail ? "did not refuse" : "refused");
    }
    for (const auto& [key, array] : expected) {
      if (should_fail && key.first == "output") continue;
      if (const auto difference = first_difference(array, actual.at(key), how.tolerance)) {
        return fmt::format("after step {}, in the {} \"{}\", {}", step, key.first, key.second,
                           *difference);
      }
      // Both start the next step from the same bits, so that rounding does not compound.
      Data(array).copy_to(actual.at(key), key.second);
    }
  }
  return std::nullopt;
}

}  // namespace fg
