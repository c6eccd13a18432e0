#include "passes/fold_gathers.h"

#include <algorithm>
#include <optional>
#include <set>

#include "ir/builder.h"
#include "ir/verify.h"

#include "passes/tabulate.h"

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Shape;

/// What moving one element by its id costs, in multiply-adds.
constexpr double gather_cost = 6;

/// A contraction over the last axis of one operand, in which `slots` gathered rows lie end to end.
struct GatheredProduct {
  NodeId table, ids, matrix;
  Shape batch;  // the gathered operand's other axes
  int64_t slots, table_rows, row_width;
  int64_t summed_axis;          // of the matrix
  std::vector<int64_t> layout;  // the result's axes, among the batch's and then the matrix's others
};

class GatherFolder : public ir::Builder {
 public:
  ir::Graph run(const ir::Graph& graph) {
    const std::vector<bool> targets = ir::gradient_targets(graph);
    return ir::without_dead_nodes(ir::rebuild(graph, *this, [&](NodeId old, const ir::Node& node) {
      const NodeId id = emit(node);
      if (targets[old]) kept_.insert(id);
      return id;
    }));
  }

 private:
  NodeId emit(const ir::Node& node) {
    if (node.op != Op::contract) return add(node);
    for (const int side : {0, 1}) {
      const auto product = match(node, side);
      if (product && pays(*product)) return fold(*product);
    }
    return add(node);
  }

  std::optional<GatheredProduct> match(const ir::Node& node, int side) {
    NodeId source = node.operands[side];
    while ((*this)[source].op == Op::reshape && !kept_.contains(source)) {
      source = (*this)[source].operands[0];
    }
    const std::optional<Lookup> lookup = tabulate(*this, source, kept_);
    if (!lookup) return std::nullopt;

    auto [own, other, result] = ir::parse_einsum(node.text);
    if (side == 1) std::swap(own, other);
    if (own.empty() || own.find_first_of(other) != own.size() - 1) return std::nullopt;
    const char summed = own.back();
    Shape batch = shape(node.operands[side]);
    const int64_t depth = batch.back(), rows = shape(lookup->table)[0];
    const int64_t width = type(lookup->table).elements() / rows;
    if (result.find(summed) != std::string::npos || depth % width != 0) return std::nullopt;
    batch.pop_back();

    GatheredProduct product{lookup->table,
                            lookup->ids,
                            node.operands[1 - side],
                            batch,
                            depth / width,
                            rows,
                            width,
                            static_cast<int64_t>(other.find(summed))};
    std::string letters = own + other;
    std::erase(letters, summed);
    for (const char letter : result) product.layout.push_back(letters.find(letter));
    return product;
  }

  bool pays(const GatheredProduct& p) const {
    const auto uses = static_cast<double>(ir::element_count(p.batch));
    const auto rows = static_cast<double>(p.table_rows), width = static_cast<double>(p.row_width);
    const int64_t outputs = type(p.matrix).elements() / (p.slots * p.row_width);
    const double before = uses * width * (gather_cost + static_cast<double>(outputs));
    const double after = (rows * width + uses * gather_cost) * static_cast<double>(outputs);
    return after <= before && std::max(p.slots * p.table_rows, outputs) <= ir::max_axis_size;
  }

  NodeId fold(const GatheredProduct& p) {
    Shape outputs = shape(p.matrix);
    const auto summed = outputs.erase(outputs.begin() + p.summed_axis);
    const NodeId products = products_of(p, ir::element_count({outputs.begin(), summed}),
                                        ir::element_count({summed, outputs.end()}));
    outputs.insert(outputs.begin(), p.slots * p.table_rows);
    const NodeId table = reshape(products, outputs);

    Shape slotted = p.batch;
    slotted.push_back(p.slots);
    const NodeId ids = reshape(p.ids, slotted);
    NodeId total = 0;
    for (int64_t slot = 0; slot < p.slots; ++slot) {
      const NodeId own = reshape(slice(ids, std::ssize(p.batch), slot, 1), p.batch);
      const NodeId offset = constant(type(own), static_cast<double>(slot * p.table_rows));
      const NodeId rows = apply(Op::gather, {table, apply(Op::add, {own, offset})});
      total = slot == 0 ? rows : apply(Op::add, {total, rows});
    }
    return permute(total, p.layout);
  }

  /// [slot, row, outputs...]. The matrix has `before` and `after` outputs around its summed axis.
  NodeId products_of(const GatheredProduct& p, int64_t before, int64_t after) {
    Shape sizes;
    ir::Einsum einsum{"rw", "", "sr"};
    for (const auto& [letter, size] :
         {std::pair{'b', before}, {'s', p.slots}, {'w', p.row_width}, {'a', after}}) {
      const bool output = letter == 'b' || letter == 'a';
      if (output && size == 1) continue;
      sizes.push_back(size);
      einsum.right += letter;
      if (output) einsum.result += letter;
    }
    const NodeId table = reshape(p.table, {p.table_rows, p.row_width});
    return contract(table, reshape(p.matrix, sizes), einsum);
  }

  std::set<NodeId> kept_;  // a `grad` asks for these, so no product may bypass them
};

}  // namespace

ir::Graph fold_gathers(const ir::Graph& graph) { return GatherFolder().run(graph); }

}  // namespace fg::passes
