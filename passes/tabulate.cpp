#include "passes/tabulate.h"

#include <algorithm>
#include <map>

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Shape;

constexpr int most_nodes = 64;  // keeps the pass linear

bool may_work_on_rows(Op op) {
  return (ir::is_elementwise(op) && op != Op::check) || ir::is_reduction(op) ||
         op == Op::broadcast || op == Op::reshape || op == Op::stop_gradient;
}

/// The nearest gather that `x` is computed from.
std::optional<NodeId> find_gather(const ir::Builder& b, NodeId x) {
  std::vector<NodeId> seen{x};
  for (size_t next = 0; next < seen.size() && next < most_nodes; ++next) {
    const ir::Node& node = b[seen[next]];
    if (node.op == Op::gather) return seen[next];
    if (!may_work_on_rows(node.op)) continue;
    for (const NodeId operand : node.operands) {
      if (std::ranges::count(seen, operand) == 0) seen.push_back(operand);
    }
  }
  return std::nullopt;
}

/// Makes, for a value whose first axes are those of the ids, one whose first axis is the table's.
class Tabulator {
 public:
  Tabulator(ir::Builder& builder, NodeId gather, const std::set<NodeId>& opaque)
      : b_(builder),
        opaque_(opaque),
        ids_(b_[gather].operands[1]),
        batch_(b_.shape(ids_)),
        rows_(b_.shape(b_[gather].operands[0])[0]) {
    // A row that no id names might give a NaN, which would spread through the gradients. Each of
    // those is replaced by one that is named.
    const NodeId named = b_.reshape(ids_, {ir::element_count(batch_)});
    const NodeId first = b_.broadcast(b_.slice(named, 0, 0, 1), {rows_});
    const NodeId stand_ins = b_.apply(Op::scatter_set, {first, named, named});
    if (!opaque.contains(gather))
      tables_[gather] = b_.apply(Op::gather, {b_[gather].operands[0], stand_ins});
  }

  std::optional<NodeId> table_of(NodeId x) {
    const auto [place, added] = tables_.try_emplace(x);
    if (added && tables_.size() <= most_nodes && has_rows(x) && !opaque_.contains(x))
      place->second = make(b_[x]);
    return place->second;
  }

 private:
  bool starts_with(NodeId x, const Shape& sizes) const {
    return std::ranges::mismatch(sizes, b_.shape(x)).in1 == sizes.end();
  }
  bool has_rows(NodeId x) const { return starts_with(x, batch_); }

  Shape with_rows(Shape shape, int64_t rows) const {
    shape.insert(shape.erase(shape.begin(), shape.begin() + std::ssize(batch_)), rows);
    return shape;
  }

  std::optional<NodeId> make(ir::Node node) {
    node.type.shape = with_rows(node.type.shape, rows_);
    if (node.op == Op::constant) return b_.add(std::move(node));
    if (!may_work_on_rows(node.op)) return std::nullopt;
    if (node.op == Op::broadcast && starts_with(node.operands[0], Shape(batch_.size(), 1))) {
      return b_.broadcast(b_.reshape(node.operands[0], with_rows(b_.shape(node.operands[0]), 1)),
                          node.type.shape);
    }
    for (int64_t& reduced_axis : node.integers) {
      if (reduced_axis < std::ssize(batch_)) return std::nullopt;
      reduced_axis -= std::ssize(batch_) - 1;
    }
    for (NodeId& operand : node.operands) {
      const std::optional<NodeId> table = table_of(operand);
      if (!table) return std::nullopt;
      operand = *table;
    }
    return b_.add(std::move(node));
  }

  ir::Builder& b_;
  const std::set<NodeId>& opaque_;
  NodeId ids_;
  Shape batch_;
  int64_t rows_;
  std::map<NodeId, std::optional<NodeId>> tables_;
};

}  // namespace

std::optional<Lookup> tabulate(ir::Builder& builder, NodeId x, const std::set<NodeId>& opaque) {
  const std::optional<NodeId> gather = opaque.contains(x) ? std::nullopt : find_gather(builder, x);
  if (!gather) return std::nullopt;
  const Lookup plain{builder[*gather].operands[0], builder[*gather].operands[1]};
  if (*gather == x) return plain;
  if (builder.shape(plain.ids).empty()) return std::nullopt;
  const std::optional<NodeId> table = Tabulator(builder, *gather, opaque).table_of(x);
  return table ? std::optional(Lookup{*table, plain.ids}) : std::nullopt;
}

}  // namespace fg::passes
