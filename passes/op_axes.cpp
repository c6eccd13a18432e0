#include "passes/op_axes.h"

namespace fg::passes {
namespace {

using ir::Op;

std::vector<OpAxis> axes_of_letters(const ir::Einsum& einsum) {
  const auto dim_in = [](const std::string& term, char letter) {
    return term.find(letter) == std::string::npos ? no_dim : static_cast<int>(term.find(letter));
  };
  std::vector<OpAxis> axes;
  const std::string all = einsum.left + einsum.right;
  for (size_t i = 0; i < all.size(); ++i) {
    if (all.find(all[i]) != i) continue;
    axes.push_back({dim_in(einsum.result, all[i]),
                    {dim_in(einsum.left, all[i]), dim_in(einsum.right, all[i])}});
  }
  return axes;
}

std::vector<OpAxis> axes_of_lookup(const ir::Graph& graph, const ir::Node& node) {
  const int table_dims = static_cast<int>(graph[node.operands[0]].type.shape.size());
  const int id_dims = static_cast<int>(graph[node.operands[1]].type.shape.size());
  std::vector<OpAxis> axes;
  const auto add = [&](int table, int ids, int rows) {
    const bool is_indexed = table == 0;
    axes.push_back(node.op == Op::gather ? OpAxis{rows, {table, ids}, is_indexed}
                                         : OpAxis{table, {table, ids, rows}, is_indexed});
  };
  add(0, no_dim, no_dim);
  for (int dim = 0; dim < id_dims; ++dim) add(no_dim, dim, dim);
  for (int dim = 1; dim < table_dims; ++dim) add(dim, no_dim, id_dims + dim - 1);
  return axes;
}

}  // namespace

std::vector<OpAxis> op_axes(const ir::Graph& graph, ir::NodeId id) {
  const ir::Node& node = graph[id];
  if (node.op == Op::reshape || ir::is_named_leaf(node.op)) return {};
  if (node.op == Op::contract) return axes_of_letters(ir::parse_einsum(node.text));
  if (node.op == Op::gather || ir::is_scatter(node.op)) return axes_of_lookup(graph, node);

  const bool has_own_dim =
      node.op == Op::iota || node.op == Op::slice || node.op == Op::concat || node.op == Op::window;
  const size_t dims = node.type.shape.size() - (node.op == Op::window ? 1 : 0);
  std::vector<OpAxis> axes;
  for (int dim = 0; dim < dims; ++dim) {
    if (has_own_dim && dim == node.integers[0]) continue;
    const int source = node.op == Op::permute ? static_cast<int>(node.integers[dim]) : dim;
    OpAxis& axis = axes.emplace_back(OpAxis{dim, std::vector<int>(node.operands.size(), source)});
    if (!node.operands.empty() &&
        graph[node.operands[0]].type.shape[source] != node.type.shape[dim]) {
      (node.op == Op::broadcast ? axis.operands[0] : axis.result) = no_dim;
    }
  }
  return axes;
}

}  // namespace fg::passes
