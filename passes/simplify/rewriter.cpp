#include "passes/simplify/rewriter.h"

#include <algorithm>
#include <bit>

namespace fg::passes {
namespace {

size_t hash_of(const ir::Node& node) {
  size_t hash = std::hash<std::string>{}(node.text);
  const auto mix = [&](uint64_t word) { hash = std::rotl((hash ^ word) * 0x9e3779b97f4a7c15, 29); };
  mix(static_cast<uint64_t>(node.op));
  mix(std::bit_cast<uint64_t>(node.number.real));
  mix(node.number.integer);
  std::ranges::for_each(node.type.shape, mix);
  std::ranges::for_each(node.operands, mix);
  std::ranges::for_each(node.integers, mix);
  return hash;
}

Rewrite apply_rules(Rewriter& r, const ir::Node& node) {
  switch (ir::info(node.op).kind) {
    case ir::OpKind::elementwise: return simplify_elementwise(r, node);
    case ir::OpKind::view: return simplify_view(r, node);
    case ir::OpKind::structured: return simplify_structured(r, node);
    default: return std::nullopt;
  }
}

}  // namespace

ir::Graph Rewriter::run(const ir::Graph& graph) {
  const std::vector<int> uses = ir::use_counts(graph);
  const std::vector<bool> targets = ir::gradient_targets(graph);
  const bool differentiated = std::ranges::count(targets, true) == 0;
  return ir::without_dead_nodes(ir::rebuild(graph, *this, [&](ir::NodeId old, ir::Node node) {
    if (node.op == ir::Op::stop_gradient && differentiated) {
      facts_[node.operands[0]].uses += uses[old] - 1;
      return node.operands[0];
    }
    const ir::NodeId id = targets[old] ? append(std::move(node), true) : add(std::move(node));
    facts_[id].uses += uses[old];
    return id;
  }));
}

ir::NodeId Rewriter::add(ir::Node node) {
  node.type = type_of(node);
  if (const Rewrite simpler = apply_rules(*this, node)) return *simpler;
  const size_t hash = hash_of(node);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if ((*this)[entry->second] == node) return entry->second;
  }
  return by_hash_.emplace(hash, append(std::move(node), false))->second;
}

ir::NodeId Rewriter::append(ir::Node node, bool opaque) {
  facts_.push_back(
      {.opaque = opaque, .bounds = bounds_of(node, [&](ir::NodeId id) { return bounds(id); })});
  return Builder::add(std::move(node));
}

const ir::Node* Rewriter::match(ir::NodeId id, ir::Op op) const {
  return (*this)[id].op == op && !facts_[id].opaque ? &(*this)[id] : nullptr;
}

const ir::Node* Rewriter::match_only_use(ir::NodeId id, ir::Op op) const {
  return facts_[id].uses <= 1 ? match(id, op) : nullptr;
}

bool Rewriter::is_constant(ir::NodeId id, double value) const {
  const ir::Node* node = match(id, ir::Op::constant);
  return node != nullptr && node->number.real + static_cast<double>(node->number.integer) == value;
}

ir::NodeId Rewriter::filled(const ir::Type& type, ir::Scalar value) {
  if (type.dtype == ir::DType::f32) value = ir::scalar_of(type.dtype, value.real);
  return add({.op = ir::Op::constant, .type = type, .number = value});
}

}  // namespace fg::passes
