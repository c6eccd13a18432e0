#include <cmath>
#include <ranges>

#include "passes/simplify/rewriter.h"

namespace fg::passes {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Op;

/// The scatter_adds that build `x` up from zeros, last first. None if `x` is anything else, or if
/// something else needs one of them.
std::vector<const Node*> scatters_into_zeros(const Rewriter& r, NodeId x) {
  constexpr size_t longest = 256;  // keeps the pass linear
  std::vector<const Node*> scatters;
  while (scatters.size() < longest && r.match_only_use(x, Op::scatter_add)) {
    scatters.push_back(&r[x]);
    x = r[x].operands[0];
  }
  if (!r.is_constant(x, 0)) scatters.clear();
  return scatters;
}

/// The same scatters onto `base`, with `change` applied to their rows.
Rewrite scattered_onto(Rewriter& r, NodeId base, const std::vector<const Node*>& scatters,
                       const auto& change) {
  if (scatters.empty()) return std::nullopt;
  for (const Node* scatter : scatters | std::views::reverse) {
    const NodeId rows = change(scatter->operands[2]);
    base = r.apply(Op::scatter_add, {base, scatter->operands[1], rows});
  }
  return base;
}

Rewrite sparse_sum(Rewriter& r, Op op, NodeId dense, NodeId sparse) {
  return scattered_onto(r, dense, scatters_into_zeros(r, sparse), [&](NodeId rows) {
    return op == Op::sub ? r.apply(Op::neg, {rows}) : rows;
  });
}

Rewrite sparse_product(Rewriter& r, NodeId factor, NodeId sparse) {
  const Node* repeated = r.match(factor, Op::broadcast);
  const bool constant = r.match(factor, Op::constant) && std::isfinite(r[factor].number.real);
  if (!constant && !(repeated && r.type(repeated->operands[0]).elements() == 1))
    return std::nullopt;
  const std::vector<const Node*> scatters = scatters_into_zeros(r, sparse);
  if (scatters.empty()) return std::nullopt;
  return scattered_onto(r, scatters.back()->operands[0], scatters, [&](NodeId rows) {
    const NodeId scale = constant
                             ? r.filled(r.type(rows), r[factor].number)
                             : r.broadcast(r.reshape(repeated->operands[0], {}), r.shape(rows));
    return r.apply(Op::mul, {rows, scale});
  });
}

}  // namespace

Rewrite simplify_sparse(Rewriter& r, const Node& node) {
  const NodeId a = node.operands.front(), b = node.operands.back();
  if (node.op == Op::mul) {
    const Rewrite product = sparse_product(r, b, a);
    return product ? product : sparse_product(r, a, b);
  }
  if (node.op != Op::add && node.op != Op::sub) return std::nullopt;
  const Rewrite sum = sparse_sum(r, node.op, a, b);
  return sum || node.op == Op::sub ? sum : sparse_sum(r, node.op, b, a);
}

}  // namespace fg::passes
