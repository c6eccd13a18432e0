#include "ir/builder.h"

#include <algorithm>
#include <ranges>

#include "ir/verify.h"

namespace fg::ir {
namespace {

/// `graph`'s outputs and updates, for nodes that were renumbered.
Graph interface_of(const Graph& graph, const std::vector<NodeId>& renumbered) {
  Graph result{{}, graph.outputs, graph.updates};
  for (Output& output : result.outputs) output.value = renumbered[output.value];
  for (Update& update : result.updates) {
    update = {renumbered[update.state], renumbered[update.value]};
  }
  return result;
}

Node with_new_operands(Node node, const std::vector<NodeId>& renumbered) {
  for (NodeId& operand : node.operands) operand = renumbered[operand];
  return node;
}

}  // namespace

Type Builder::type_of(const Node& node) const {
  std::vector<const Type*> operands;
  operands.reserve(node.operands.size());
  for (const NodeId operand : node.operands) operands.push_back(&type(operand));
  return infer_type(node, operands);
}

NodeId Builder::add(Node node) {
  node.type = type_of(node);
  nodes_.push_back(std::move(node));
  return size() - 1;
}

NodeId Builder::apply(Op op, std::vector<NodeId> operands) {
  return add({.op = op, .operands = std::move(operands)});
}

NodeId Builder::constant(const Type& type, double value) {
  return add({.op = Op::constant, .type = type, .number = scalar_of(type.dtype, value)});
}

NodeId Builder::iota(const Shape& shape, int64_t axis) {
  return add({Op::iota, {DType::i32, shape}, {}, {axis}});
}

NodeId Builder::concat(std::vector<NodeId> parts, int64_t axis) {
  return parts.size() == 1 ? parts[0] : add({Op::concat, {}, std::move(parts), {axis}});
}

NodeId Builder::window(NodeId x, const Windows& windows) {
  const auto [axis, size, stride, dilation, padding] = windows;
  return add({Op::window, {}, {x}, {axis, size, stride, dilation, padding}});
}

NodeId Builder::contract(NodeId left, NodeId right, const Einsum& einsum) {
  return add({.op = Op::contract, .operands = {left, right}, .text = to_string(einsum)});
}

NodeId Builder::cast(NodeId x, DType dtype) {
  return dtype == type(x).dtype ? x : add({Op::cast, {dtype, shape(x)}, {x}});
}

NodeId Builder::reshape(NodeId x, const Shape& to) {
  return to == shape(x) ? x : add({Op::reshape, {type(x).dtype, to}, {x}});
}

NodeId Builder::permute(NodeId x, std::vector<int64_t> axes) {
  const auto unmoved = std::views::iota(int64_t{0}, std::ssize(shape(x)));
  return std::ranges::equal(axes, unmoved) ? x : add({Op::permute, {}, {x}, std::move(axes)});
}

NodeId Builder::broadcast(NodeId x, const Shape& to) {
  Shape aligned = shape(x);
  if (aligned.size() < to.size()) aligned.insert(aligned.begin(), to.size() - aligned.size(), 1);
  x = reshape(x, aligned);
  return to == aligned ? x : add({Op::broadcast, {type(x).dtype, to}, {x}});
}

NodeId Builder::slice(NodeId x, int64_t axis, int64_t start, int64_t length) {
  Type part = type(x);
  part.shape[axis] = length;
  return start == 0 && part == type(x) ? x : add({Op::slice, part, {x}, {axis, start}});
}

NodeId Builder::pad(NodeId x, int64_t axis, int64_t before, int64_t after, double value) {
  const auto margin = [&](int64_t length) {
    Type part = type(x);
    part.shape[axis] = length;
    return constant(part, value);
  };
  std::vector<NodeId> parts;
  if (before != 0) parts.push_back(margin(before));
  parts.push_back(x);
  if (after != 0) parts.push_back(margin(after));
  return concat(std::move(parts), axis);
}

NodeId Builder::reduce(Op op, NodeId x, std::vector<int64_t> axes) {
  std::erase_if(axes, [&](int64_t axis) { return shape(x)[axis] == 1; });
  return axes.empty() ? x : add({op, {}, {x}, std::move(axes)});
}

Graph Builder::graph(std::vector<Output> outputs, std::vector<Update> updates) const {
  return {{nodes_.begin(), nodes_.end()}, std::move(outputs), std::move(updates)};
}

Graph rebuild(const Graph& graph, Builder& builder,
              const std::function<NodeId(NodeId, Node)>& emit) {
  std::vector<NodeId> renumbered(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    renumbered[id] = emit(id, with_new_operands(graph[id], renumbered));
  }
  Graph interface = interface_of(graph, renumbered);
  return builder.graph(std::move(interface.outputs), std::move(interface.updates));
}

Graph without_dead_nodes(const Graph& graph) {
  std::vector<bool> live(graph.size());
  for (const Output& output : graph.outputs) live[output.value] = true;
  for (const Update& update : graph.updates) live[update.state] = live[update.value] = true;
  for (NodeId id = graph.size() - 1; id >= 0; --id) {
    if (!live[id]) continue;
    for (const NodeId operand : graph[id].operands) live[operand] = true;
  }
  std::vector<NodeId> renumbered(graph.size());
  std::vector<Node> nodes;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (!live[id]) continue;
    renumbered[id] = static_cast<NodeId>(nodes.size());
    nodes.push_back(with_new_operands(graph[id], renumbered));
  }
  Graph result = interface_of(graph, renumbered);
  result.nodes = std::move(nodes);
  return result;
}

std::vector<int> use_counts(const Graph& graph) {
  std::vector<int> uses(graph.size());
  for (const Node& node : graph.nodes) {
    for (const NodeId operand : node.operands) ++uses[operand];
  }
  for (const Output& output : graph.outputs) ++uses[output.value];
  for (const Update& update : graph.updates) ++uses[update.value];
  return uses;
}

std::vector<bool> gradient_targets(const Graph& graph) {
  std::vector<bool> targets(graph.size());
  for (const Node& node : graph.nodes) {
    if (node.op == Op::grad) targets[node.operands[1]] = true;
  }
  return targets;
}

}  // namespace fg::ir
