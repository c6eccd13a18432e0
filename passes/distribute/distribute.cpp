#include "passes/distribute/distribute.h"

#include <algorithm>
#include <map>

#include "ir/builder.h"
#include "ir/error.h"
#include "passes/distribute/bundle.h"
#include "passes/distribute/placement.h"

namespace fg::passes {
namespace {

using ir::DType;
using ir::NodeId;
using ir::Op;

/// How far a share of a whole tensor is traced back before it is sliced out instead.
constexpr int longest_narrowing = 64;

/// Builds one rank's graph. Each tensor is made in the form of its placement, and converted to
/// whichever others its users need.
class Distributor {
 public:
  Distributor(const ir::Graph& graph, const ir::Partition& partition, const Seeds& seeds)
      : graph_(graph),
        partition_(partition),
        size_(seeds.size),
        share_(partition.computed_share_of(size_)),
        rules_(graph, size_),
        placements_(graph, seeds, partition.parallel) {}

  ir::Graph run() {
    for (NodeId id = 0; id < graph_.size(); ++id) in_form(id, placements_[id].result);
    std::vector<ir::Output> outputs = graph_.outputs;
    for (ir::Output& output : outputs) output.value = in_form(output.value, {});
    std::vector<ir::Update> updates;
    for (const auto& [state, value] : graph_.updates) {
      const Form form = placements_.is_kept_split(state) ? Form::along(0) : Form();
      updates.push_back({in_form(state, form), in_form(value, form)});
    }
    return ir::without_dead_nodes(b_.graph(std::move(outputs), std::move(updates)));
  }

 private:
  NodeId in_form(NodeId id, Form form, int depth = 0) {
    const auto known = made_.find({id, form});
    return known != made_.end() ? known->second : made_[{id, form}] = make(id, form, depth);
  }

  NodeId make(NodeId id, Form form, int depth) {
    const Op op = graph_[id].op;
    const Placement& own = placements_[id];
    // Every rank checks every id, so that a bad one stops them all at the same place.
    const bool starts_whole =
        op == Op::check || (ir::is_named_leaf(op) && !placements_.is_kept_split(id));
    if (form == own.result && !starts_whole) return emit(id, own);
    if (form.kind == Form::Kind::sum)
      return counted_if(partition_.rank == 0, in_form(id, {}), form);
    if (form.is_split()) return narrowed(id, form, starts_whole ? longest_narrowing : depth);
    if (placements_.is_repeatable(id)) {
      return emit(id, {{}, std::vector<Form>(graph_[id].operands.size())});
    }
    const NodeId part = in_form(id, own.result);
    const NodeId term = own.result.is_split() ? padded(part, own.result) : part;
    return combined(b_.reshape(term, graph_[id].type.shape), own.result);
  }

  NodeId emit(NodeId id, const Placement& placement, int depth = 0) {
    ir::Node node = graph_[id];
    for (size_t i = 0; i < node.operands.size(); ++i) {
      node.operands[i] = in_form(node.operands[i], placement.operands[i], depth);
    }
    if (node.op == Op::batch) return node.operands[0];
    if (placement.splits_table) return on_own_rows(std::move(node), placement.operands[0]);
    node.type.shape = local_shape(node.type.shape, placement.result);
    return b_.add(std::move(node));
  }

  /// A share of a tensor that the rank could have whole. Masks and random numbers are computed for
  /// the share alone, from their global positions.
  NodeId narrowed(NodeId id, Form form, int depth) {
    const bool may_narrow = depth < longest_narrowing && placements_[id].result == Form() &&
                            ir::info(graph_[id].op).kind != ir::OpKind::structured;
    if (const auto placement = may_narrow ? rules_.for_result(id, form) : std::nullopt) {
      return emit(id, *placement, depth + 1);
    }
    const auto [runs, dim] = by_runs(in_form(id, {}), form, size_);
    const NodeId own = b_.slice(runs, dim, share_.first * form.stride, share_.count * form.stride);
    return b_.reshape(own, local_shape(graph_[id].type.shape, form));
  }

  /// The rank's share amid zeros, so that a sum over the ranks gathers the whole.
  NodeId padded(NodeId part, Form form) {
    const auto [runs, dim] = by_runs(part, form, share_.count);
    const int64_t after = size_ - share_.first - share_.count;
    return b_.pad(runs, dim, share_.first * form.stride, after * form.stride);
  }

  /// `x` with the split axis at the front of a dimension, and that dimension.
  std::pair<NodeId, int> by_runs(NodeId x, Form form, int64_t positions) {
    ir::Shape shape = b_.shape(x);
    const int64_t run = positions * form.stride, runs = shape[form.dim] / run;
    if (runs == 1) return {x, form.dim};
    shape[form.dim] = run;
    shape.insert(shape.begin() + form.dim, runs);
    return {b_.reshape(x, shape), form.dim + 1};
  }

  NodeId combined(NodeId part, Form form) {
    const DType dtype = b_.type(part).dtype;
    const NodeId number = b_.cast(part, dtype == DType::boolean ? DType::i32 : dtype);
    const NodeId term = counted_if(partition_.share_of(size_).count > 0, number, form);
    const Op op = form.kind == Form::Kind::maximum ? Op::all_max : Op::all_sum;
    return b_.cast(b_.apply(op, {term}), dtype);
  }

  /// A select, not a constant: the collectives that lead to `x` must stay on every rank.
  NodeId counted_if(bool counts, NodeId x, Form form) {
    if (counts) return x;
    const ir::Type type = b_.type(x);
    const Op reduction = form.kind == Form::Kind::maximum ? Op::reduce_max : Op::reduce_sum;
    const NodeId identity = b_.add(
        {.op = Op::constant, .type = type, .number = ir::identity_of(reduction, type.dtype)});
    return b_.apply(Op::select, {b_.constant({DType::boolean, type.shape}, 0), x, identity});
  }

  /// A gather or scatter on the rank's rows of a table. Other ranks' rows count as zeros.
  NodeId on_own_rows(ir::Node node, Form table) {
    const NodeId ids = node.operands[1];
    const auto number = [&](int64_t value) { return b_.constant(b_.type(ids), value); };
    const NodeId row = b_.apply(Op::sub, {ids, number(share_.first * table.stride)});
    const NodeId from_first = b_.apply(Op::le, {number(0), row});
    const NodeId to_last = b_.apply(Op::lt, {row, number(share_.count * table.stride)});
    const NodeId is_own = b_.apply(Op::bit_and, {from_first, to_last});
    const auto own_only = [&](NodeId x) {
      ir::Shape aligned = b_.shape(ids);
      aligned.resize(b_.shape(x).size(), 1);
      const NodeId mask = b_.broadcast(b_.reshape(is_own, aligned), b_.shape(x));
      return b_.apply(Op::select, {mask, x, b_.constant(b_.type(x), 0)});
    };
    node.operands[1] = own_only(row);
    if (node.op == Op::gather) return own_only(b_.add(std::move(node)));
    node.operands[2] = own_only(node.operands[2]);
    ir::Shape flat = b_.shape(node.operands[0]);
    if (flat[0] > 1) return b_.add(std::move(node));
    // Lowering takes no scatter onto one row, which is a sum.
    flat[0] = b_.type(ids).elements();
    const NodeId total = b_.reduce(Op::reduce_sum, b_.reshape(node.operands[2], flat), {0});
    return b_.apply(Op::add, {node.operands[0], total});
  }

  ir::Shape local_shape(ir::Shape shape, Form form) const {
    if (form.is_split()) shape[form.dim] = shape[form.dim] / size_ * share_.count;
    return shape;
  }

  const ir::Graph& graph_;
  ir::Partition partition_;
  int64_t size_;
  ir::Share share_;
  SplitRules rules_;
  Placements placements_;
  ir::Builder b_;
  std::map<std::pair<NodeId, Form>, NodeId> made_;
};

ir::Graph without_batch_marks(const ir::Graph& graph) {
  if (std::ranges::count(graph.nodes, Op::batch, &ir::Node::op) == 0) return graph;
  ir::Builder builder;
  return ir::rebuild(graph, builder, [&](NodeId, ir::Node node) {
    return node.op == Op::batch ? node.operands[0] : builder.add(std::move(node));
  });
}

}  // namespace

ir::Graph distribute(const ir::Graph& graph, const ir::Partition& partition) {
  if (partition.parallel == ir::Parallel::none || partition.ranks == 1) {
    return without_batch_marks(graph);
  }
  for (const ir::Node& node : graph.nodes) {
    if (node.op == Op::grad) fail("the pass distribute must come after autodiff");
  }
  const Seeds seeds = find_seeds(graph, partition.parallel);
  if (seeds.size == 1) return without_batch_marks(graph);
  return bundle_collectives(Distributor(graph, partition, seeds).run());
}

}  // namespace fg::passes
