#include "passes/distribute/form.h"

namespace fg::passes {

using ir::NodeId;
using ir::Op;

std::optional<Placement> SplitRules::from_operand(NodeId id, int operand, Form form) const {
  if (graph_[id].op == Op::reshape) {
    const std::optional<Form> result = reshaped(form, graph_[id].operands[0], id);
    return result ? std::optional(Placement{*result, {form}}) : std::nullopt;
  }
  for (const OpAxis& axis : op_axes(graph_, id)) {
    if (axis.operands[operand] == form.dim) return along(id, axis, form.stride);
  }
  return std::nullopt;
}

std::optional<Placement> SplitRules::for_result(NodeId id, Form form) const {
  if (graph_[id].op == Op::reshape) {
    const std::optional<Form> source = reshaped(form, id, graph_[id].operands[0]);
    return source ? std::optional(Placement{form, {*source}}) : std::nullopt;
  }
  for (const OpAxis& axis : op_axes(graph_, id)) {
    if (axis.result == form.dim) return along(id, axis, form.stride);
  }
  return std::nullopt;
}

std::optional<Placement> SplitRules::along(NodeId id, const OpAxis& axis, int64_t stride) const {
  const ir::Node& node = graph_[id];
  const bool is_reduced = axis.result == no_dim;
  if (node.op == Op::scatter_set && (is_reduced || axis.is_indexed)) return std::nullopt;
  // Ids translate by a subtraction only if a rank's rows are one run.
  if (axis.is_indexed && graph_[node.operands[0]].type.shape[0] != size_ * stride) {
    return std::nullopt;
  }
  Placement placement{Form::along(axis.result, stride), {}, axis.is_indexed};
  for (const int dim : axis.operands) placement.operands.push_back(Form::along(dim, stride));
  if (is_reduced) {
    placement.result = {node.op == Op::reduce_max ? Form::Kind::maximum : Form::Kind::sum};
    if (node.op == Op::scatter_add) placement.operands[0] = placement.result;
  }
  return placement;
}

/// The axis survives a reshape if it lies within one of the new dimensions.
std::optional<Form> SplitRules::reshaped(Form form, NodeId from, NodeId to) const {
  const int64_t elements = form.stride * ir::row_major_strides(graph_[from].type.shape)[form.dim];
  const ir::Shape &shape = graph_[to].type.shape, strides = ir::row_major_strides(shape);
  for (int dim = 0; dim < shape.size(); ++dim) {
    const int64_t stride = elements / strides[dim];
    if (elements % strides[dim] == 0 && shape[dim] % (size_ * stride) == 0) {
      return Form::along(dim, stride);
    }
  }
  return std::nullopt;
}

}  // namespace fg::passes
