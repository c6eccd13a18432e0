#pragma once

#include <deque>
#include <functional>
#include <span>

#include "ir/graph.h"

namespace fg::ir {

/// Makes well-typed nodes, for the DSL, the parser and the passes alike. References to its nodes
/// stay valid as more are added.
class Builder {
 public:
  virtual ~Builder() = default;

  const Node& operator[](NodeId id) const { return nodes_[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes_.size()); }
  const Type& type(NodeId id) const { return nodes_[id].type; }
  const Shape& shape(NodeId id) const { return type(id).shape; }

  /// Infers the node's type and appends it. Everything below calls this, so a subclass that
  /// overrides it sees every node, and may answer with another.
  virtual NodeId add(Node node);

  /// An op that has no attributes.
  NodeId apply(Op op, std::vector<NodeId> operands);
  NodeId constant(const Type& type, double value);
  NodeId iota(const Shape& shape, int64_t axis);
  NodeId concat(std::vector<NodeId> parts, int64_t axis);
  NodeId window(NodeId x, const Windows& windows);
  NodeId contract(NodeId left, NodeId right, const Einsum& einsum);

  // Each of these gives `x` itself when it would change nothing.
  NodeId cast(NodeId x, DType dtype);
  NodeId reshape(NodeId x, const Shape& shape);
  NodeId permute(NodeId x, std::vector<int64_t> axes);
  /// Adds leading axes first, where `shape` has more.
  NodeId broadcast(NodeId x, const Shape& shape);
  NodeId slice(NodeId x, int64_t axis, int64_t start, int64_t length);
  NodeId pad(NodeId x, int64_t axis, int64_t before, int64_t after, double value = 0);
  NodeId reduce(Op op, NodeId x, std::vector<int64_t> axes);

  /// Every node so far, as a graph.
  Graph graph(std::vector<Output> outputs, std::vector<Update> updates) const;

 protected:
  Type type_of(const Node& node) const;

 private:
  std::deque<Node> nodes_;
};

/// Makes a graph's counterpart in `builder`, in the same order. `emit` receives each node's old id
/// and the node with its operands renumbered, and returns the node that stands for it.
Graph rebuild(const Graph& graph, Builder& builder,
              const std::function<NodeId(NodeId, Node)>& emit);

/// Only the nodes that an output or an update depends on, in the same order.
Graph without_dead_nodes(const Graph& graph);

/// How many operands, outputs and next values name each node.
std::vector<int> use_counts(const Graph& graph);

/// Which nodes some `grad` differentiates with respect to. Rewrites may not bypass or merge them.
std::vector<bool> gradient_targets(const Graph& graph);

}  // namespace fg::ir
