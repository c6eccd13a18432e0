// Views compose, and a broadcast moves after the others, where elementwise rules can see it.
#include <algorithm>
#include <utility>

#include "passes/simplify/rewriter.h"

namespace fg::passes {
namespace {

using ir::Node;
using ir::NodeId;
using ir::Op;
using ir::Shape;

/// The shape that, broadcast to `to`, equals `source` broadcast to `full` and reshaped to `to`.
/// There is none if an axis of `to` would mix repeated axes with others.
std::optional<Shape> source_after_reshape(const Shape& source, const Shape& full, Shape to) {
  struct Run {
    int64_t size;
    bool repeated;
  };
  std::vector<Run> runs;
  for (size_t axis = 0; axis < full.size(); ++axis) {
    if (full[axis] == 1) continue;
    const bool repeated = source[axis] == 1;
    if (runs.empty() || runs.back().repeated != repeated) runs.push_back({1, repeated});
    runs.back().size *= full[axis];
  }
  auto run = runs.begin();
  for (int64_t& size : to) {
    if (size == 1) continue;
    if (run->size % size != 0) return std::nullopt;
    run->size /= size;
    if (run->repeated) size = 1;
    if (run->size == 1) ++run;
  }
  return to;
}

Rewrite simplify_reshape(Rewriter& r, NodeId x, const Shape& to) {
  if (const Node* inner = r.match(x, Op::reshape)) return r.reshape(inner->operands[0], to);
  if (const Node* inner = r.match(x, Op::broadcast)) {
    const NodeId source = inner->operands[0];
    if (const auto shape = source_after_reshape(r.shape(source), r.shape(x), to)) {
      return r.broadcast(r.reshape(source, *shape), to);
    }
  }
  return std::nullopt;
}

Rewrite simplify_permute(Rewriter& r, NodeId x, const Node& node) {
  const auto permuted = [&](const auto& old) {
    auto result = old;
    std::ranges::transform(node.integers, result.begin(), [&](int64_t axis) { return old[axis]; });
    return result;
  };
  if (const Node* inner = r.match(x, Op::permute)) {
    return r.permute(inner->operands[0], permuted(inner->integers));
  }
  if (const Node* inner = r.match(x, Op::broadcast)) {
    return r.broadcast(r.permute(inner->operands[0], node.integers), node.type.shape);
  }
  if (const Node* product = r.match_only_use(x, Op::contract)) {
    ir::Einsum einsum = ir::parse_einsum(product->text);
    einsum.result = permuted(einsum.result);
    return r.contract(product->operands[0], product->operands[1], einsum);
  }
  std::vector<int64_t> moved = node.integers;
  std::erase_if(moved, [&](int64_t axis) { return r.shape(x)[axis] == 1; });
  return std::ranges::is_sorted(moved) ? Rewrite(r.reshape(x, node.type.shape)) : std::nullopt;
}

/// Takes the slice from the one part that holds it, or trims a concat that nothing else uses.
Rewrite slice_of_concat(Rewriter& r, NodeId x, int64_t start, int64_t length) {
  struct Piece {
    NodeId part;
    int64_t start, length;
  };
  const int64_t axis = r[x].integers[0];
  std::vector<Piece> pieces;
  for (const NodeId part : r[x].operands) {
    const int64_t size = r.shape(part)[axis], first = std::max<int64_t>(start, 0);
    const int64_t taken = std::min(start + length, size) - first;
    if (start + length <= 0) break;
    // Going on into a concat could recurse as deep as the graph.
    if (taken > 0 && taken < size && r[part].op == Op::concat) return std::nullopt;
    if (taken > 0) pieces.push_back({part, first, taken});
    start -= size;
  }
  if (pieces.size() > 1 && !r.match_only_use(x, Op::concat)) return std::nullopt;
  std::vector<NodeId> parts;
  parts.reserve(pieces.size());
  for (const Piece& piece : pieces) {
    parts.push_back(r.slice(piece.part, axis, piece.start, piece.length));
  }
  return r.concat(parts, axis);
}

Rewrite simplify_slice(Rewriter& r, NodeId x, const Node& node) {
  const int64_t axis = node.integers[0], start = node.integers[1], length = node.type.shape[axis];
  if (const Node* inner = r.match(x, Op::slice); inner && inner->integers[0] == axis) {
    return r.slice(inner->operands[0], axis, inner->integers[1] + start, length);
  }
  if (const Node* inner = r.match(x, Op::broadcast)) {
    const NodeId source = inner->operands[0];
    const bool repeated = r.shape(source)[axis] == 1;
    return r.broadcast(repeated ? source : r.slice(source, axis, start, length), node.type.shape);
  }
  const Node* inner = r.match(x, Op::concat);
  return inner && inner->integers[0] == axis ? slice_of_concat(r, x, start, length) : std::nullopt;
}

/// Pads what windows along other axes are taken from, so that they stay views.
NodeId padded(Rewriter& r, NodeId x, int64_t axis, int64_t padding) {
  const Node* inner = r.match(x, Op::window);
  if (inner == nullptr || axis == inner->integers[0] || axis + 1 == std::ssize(r.shape(x))) {
    return r.pad(x, axis, padding, padding);
  }
  return r.window(padded(r, inner->operands[0], axis, padding), ir::windows_of(*inner));
}

Rewrite simplify_window(Rewriter& r, NodeId x, ir::Windows windows) {
  if (windows.padding == 0) return std::nullopt;
  const NodeId source = padded(r, x, windows.axis, std::exchange(windows.padding, 0));
  return r.window(source, windows);
}

}  // namespace

Rewrite simplify_view(Rewriter& r, const Node& node) {
  const NodeId x = node.operands[0];
  if (node.op == Op::window) return simplify_window(r, x, ir::windows_of(node));
  if (r.match(x, Op::constant)) return r.filled(node.type, r[x].number);
  if (node.op == Op::permute) return simplify_permute(r, x, node);
  if (r.type(x) == node.type) return x;
  if (node.op == Op::reshape) return simplify_reshape(r, x, node.type.shape);
  if (node.op == Op::slice) return simplify_slice(r, x, node);
  const Node* inner = r.match(x, Op::broadcast);
  return inner ? Rewrite(r.broadcast(inner->operands[0], node.type.shape)) : std::nullopt;
}

}  // namespace fg::passes
