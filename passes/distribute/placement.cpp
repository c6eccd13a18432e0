#include "passes/distribute/placement.h"

#include <algorithm>

#include "ir/builder.h"

namespace fg::passes {

using ir::NodeId;
using ir::Op;

Placements::Placements(const ir::Graph& graph, Seeds seeds, ir::Parallel parallel)
    : graph_(graph),
      seeds_(std::move(seeds)),
      rules_(graph, seeds_.size),
      uses_(ir::use_counts(graph)) {
  place_all();
  if (parallel != ir::Parallel::parameters) return;
  // States whose next values come out split, as an optimizer's do, go with their parameters.
  for (const auto& [state, value] : graph.updates) {
    if (placements_[value].result == Form::along(0)) seeds_.forms.emplace(state, Form::along(0));
  }
  place_all();
}

bool Placements::is_kept_split(NodeId id) const {
  return graph_[id].op == Op::state && placements_[id].result == Form::along(0) &&
         graph_[id].type.shape[0] == seeds_.size;
}

void Placements::place_all() {
  placements_.clear();
  chain_.clear();
  for (NodeId id = 0; id < graph_.size(); ++id) {
    placements_.push_back(place(id));
    chain_.push_back(chain_to(id));
  }
}

Placement Placements::place(NodeId id) const {
  const ir::Node& node = graph_[id];
  const auto all_in = [&](Form form) {
    return Placement{form, std::vector<Form>(node.operands.size(), form)};
  };
  if (seeds_.forms.contains(id)) return all_in(seeds_.forms.at(id));
  if (stays_a_sum(node)) return all_in({Form::Kind::sum});

  // Where operands disagree, the largest stays as it is.
  Placement best = all_in({});
  int64_t largest = 0;
  for (int i = 0; i < node.operands.size(); ++i) {
    const Form form = placements_[node.operands[i]].result;
    const int64_t elements = graph_[node.operands[i]].type.elements();
    if (!form.is_split() || elements <= largest) continue;
    if (const std::optional<Placement> placement = rules_.from_operand(id, i, form)) {
      best = *placement;
      largest = elements;
    }
  }
  if (best.result.is_split()) return best;

  const bool is_cheap_to_repeat =
      node.type.dtype != ir::DType::f32 &&
      std::ranges::all_of(node.operands, [&](NodeId operand) { return is_repeatable(operand); });
  const bool rows_are_smaller = node.op == Op::scatter_add &&
                                placements_[node.operands[0]].result.kind != Form::Kind::sum &&
                                graph_[node.operands[2]].type.elements() < node.type.elements();
  return is_cheap_to_repeat || rows_are_smaller ? all_in({}) : best;
}

/// Adding up sums before they travel saves bytes, unless a term has to travel anyway.
bool Placements::stays_a_sum(const ir::Node& node) const {
  const bool is_linear = node.op == Op::add || node.op == Op::sub || node.op == Op::neg ||
                         node.op == Op::reshape || node.op == Op::permute ||
                         node.op == Op::reduce_sum;
  return is_linear && std::ranges::all_of(node.operands, [&](NodeId operand) {
           return placements_[operand].result.kind == Form::Kind::sum && uses_[operand] == 1;
         });
}

int Placements::chain_to(NodeId id) const {
  constexpr int too_long = longest_chain + 1;
  const ir::Node& node = graph_[id];
  const Form form = placements_[id].result;
  if (form == Form() || node.op == Op::check) return 0;
  if (!form.is_split() || is_kept_split(id)) return too_long;
  if (node.type.dtype == ir::DType::f32 && !seeds_.forms.contains(id)) return too_long;
  int longest = 0;
  for (const NodeId operand : node.operands) longest = std::max(longest, chain_[operand] + 1);
  return std::min(longest, too_long);
}

}  // namespace fg::passes
