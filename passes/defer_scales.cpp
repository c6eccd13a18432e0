#include "passes/defer_scales.h"

#include <algorithm>
#include <optional>
#include <set>

#include "ir/builder.h"

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;

constexpr int deepest_scale = 4;  // ops between it and the contraction

/// A value as `op(rest, broadcast(scale))`, where `op` is mul or div.
struct Scaled {
  NodeId rest, scale;
  Op op;
};

class ScaleDeferrer : public ir::Builder {
 public:
  ir::Graph run(const ir::Graph& graph) {
    const std::vector<int> uses = ir::use_counts(graph);
    return ir::without_dead_nodes(ir::rebuild(graph, *this, [&](NodeId old, const ir::Node& node) {
      const NodeId id = node.op == Op::contract ? emit_contract(node) : add(node);
      if (uses[old] == 1) used_once_.insert(id);
      return id;
    }));
  }

 private:
  NodeId emit_contract(ir::Node node) {
    const ir::Einsum einsum = ir::parse_einsum(node.text);
    for (const int side : {0, 1}) {
      const std::string& letters = side == 0 ? einsum.left : einsum.right;
      if (node.type.elements() > type(node.operands[side]).elements()) continue;
      const std::optional<Scaled> scaled = peel(node.operands[side], letters, einsum.result, 0);
      if (!scaled) continue;
      node.operands[side] = scaled->rest;
      const NodeId product = add(node);
      return apply(scaled->op, {product, broadcast(aligned(scaled->scale, letters, einsum.result),
                                                   shape(product))});
    }
    return add(node);
  }

  /// Finds a scale that varies only along letters of the result, under other products. It does not
  /// look under a select, which may be there to hide a scale that is not finite.
  std::optional<Scaled> peel(NodeId id, const std::string& letters, const std::string& result,
                             int depth) {
    if (!used_once_.contains(id) || depth > deepest_scale) return std::nullopt;
    ir::Node node = (*this)[id];
    if (node.op != Op::mul && node.op != Op::div) return std::nullopt;
    for (int i = 0; i < (node.op == Op::mul ? 2 : 1); ++i) {
      if (is_row_scale(node.operands[1 - i], letters, result)) {
        return Scaled{node.operands[i], (*this)[node.operands[1 - i]].operands[0], node.op};
      }
      if (std::optional<Scaled> inner = peel(node.operands[i], letters, result, depth + 1)) {
        node.operands[i] = inner->rest;
        inner->rest = add(node);
        return inner;
      }
    }
    return std::nullopt;
  }

  bool is_row_scale(NodeId id, const std::string& letters, const std::string& result) const {
    if ((*this)[id].op != Op::broadcast) return false;
    const ir::Type& small = type((*this)[id].operands[0]);
    for (size_t dim = 0; dim < letters.size(); ++dim) {
      if (small.shape[dim] > 1 && result.find(letters[dim]) == std::string::npos) return false;
    }
    return small.elements() > 1;
  }

  /// The scale with its axes where the result has them.
  NodeId aligned(NodeId scale, const std::string& letters, const std::string& result) {
    std::vector<int64_t> order(letters.size());
    ir::Shape sizes(result.size(), 1);
    for (size_t dim = 0; dim < letters.size(); ++dim) {
      order[dim] = static_cast<int64_t>(dim);
      if (shape(scale)[dim] > 1) sizes[result.find(letters[dim])] = shape(scale)[dim];
    }
    std::ranges::sort(order, {},
                      [&](int64_t dim) { return std::pair(result.find(letters[dim]), dim); });
    return reshape(permute(scale, order), sizes);
  }

  std::set<NodeId> used_once_;  // a value that a `grad` asks for has that use too
};

}  // namespace

ir::Graph defer_scales(const ir::Graph& graph) { return ScaleDeferrer().run(graph); }

}  // namespace fg::passes
