#include "passes/window_gradient.h"

#include <algorithm>
#include <array>
#include <optional>

#include "ir/rounding.h"
#include "ir/verify.h"

namespace fg::passes {
namespace {

using ir::NodeId;
using ir::Op;
using ir::Shape;

/// A contraction that is still being put together.
struct Product {
  std::array<NodeId, 2> factors;
  std::array<std::string, 2> terms;
  std::string result;

  /// The one factor that has the letter.
  std::optional<int> owner_of(char letter) const {
    const bool left = terms[0].find(letter) != std::string::npos;
    return left == (terms[1].find(letter) != std::string::npos) ? std::nullopt
                                                                : std::optional<int>(!left);
  }
};

/// Gives a letter of the result a new one after it, which takes `inner` of its size.
bool split_letter(ir::Builder& b, Product& product, size_t place, int64_t inner) {
  const char letter = product.result[place];
  const char added =
      ir::einsum_letters[ir::einsum_letters.find_first_not_of(product.terms[0] + product.terms[1])];
  product.result.insert(place + 1, 1, added);
  for (const int side : {0, 1}) {
    const size_t dim = product.terms[side].find(letter);
    if (dim == std::string::npos) continue;
    Shape shape = b.shape(product.factors[side]);
    if (shape.size() == ir::max_rank) return false;
    shape[dim] /= inner;
    shape.insert(shape.begin() + dim + 1, inner);
    product.factors[side] = b.reshape(product.factors[side], shape);
    product.terms[side].insert(dim + 1, 1, added);
  }
  return true;
}

/// Sees through a few permutations, and reshapes that only split axes.
std::optional<Product> as_product(ir::Builder& b, NodeId x, int views_left = 4) {
  const ir::Node& node = b[x];
  if (node.op == Op::contract) {
    const auto [left, right, result] = ir::parse_einsum(node.text);
    return Product{{node.operands[0], node.operands[1]}, {left, right}, result};
  }
  if (views_left == 0 || (node.op != Op::permute && node.op != Op::reshape)) return std::nullopt;
  std::optional<Product> product = as_product(b, node.operands[0], views_left - 1);
  if (!product) return std::nullopt;
  if (node.op == Op::permute) {
    const std::string before = product->result;
    std::ranges::transform(node.integers, product->result.begin(),
                           [&](int64_t axis) { return before[axis]; });
    return product;
  }
  Shape sizes = b.shape(node.operands[0]);
  const Shape& wanted = node.type.shape;
  for (size_t dim = 0; dim < std::min(wanted.size(), sizes.size()); ++dim) {
    if (sizes[dim] == wanted[dim]) continue;
    const int64_t inner = sizes[dim] / wanted[dim];
    if (sizes[dim] % wanted[dim] != 0 || !split_letter(b, *product, dim, inner))
      return std::nullopt;
    sizes[dim] = inner;
    sizes.insert(sizes.begin() + dim, wanted[dim]);
  }
  return sizes == wanted ? product : std::nullopt;
}

NodeId flipped(ir::Builder& b, NodeId x, int64_t axis) {
  std::vector<NodeId> parts;
  for (int64_t place = b.shape(x)[axis] - 1; place >= 0; --place)
    parts.push_back(b.slice(x, axis, place, 1));
  return b.concat(parts, axis);
}

/// Where one factor of the gradient has the windows and the other their taps, the sum over windows
/// is itself a product: of windows over the first with the second reversed. The gradient, which is
/// larger than all of these, is then never made.
std::optional<NodeId> as_product_of_windows(ir::Builder& b, ir::Windows windows, int64_t length,
                                            NodeId gradient) {
  const int64_t count = b.shape(gradient)[windows.axis];
  const int64_t padding = windows.dilation * (windows.size - 1) - windows.padding;
  const bool adds_little_work = 2 * length <= 3 * count;
  if (windows.stride != 1 || padding < 0 || !adds_little_work) return std::nullopt;
  std::optional<Product> product = as_product(b, gradient);
  if (!product) return std::nullopt;
  auto& [factors, terms, result] = *product;
  const char position = result[windows.axis], tap = result.back();
  const std::optional<int> signal = product->owner_of(position), filter = product->owner_of(tap);
  if (!signal || !filter || signal == filter || terms[*signal].size() == ir::max_rank)
    return std::nullopt;

  windows.axis = static_cast<int64_t>(terms[*signal].find(position));
  windows.padding = padding;
  result.pop_back();
  const NodeId spread = b.window(factors[*signal], windows);
  const NodeId reversed =
      flipped(b, factors[*filter], static_cast<int64_t>(terms[*filter].find(tap)));
  return b.contract(spread, reversed, {terms[*signal] + tap, terms[*filter], result});
}

/// The positions that are equal modulo the stride make a phase, and each tap adds to a run of one.
NodeId summed_tap_by_tap(ir::Builder& b, const ir::Windows& windows, const ir::Type& type,
                         NodeId gradient) {
  const auto [axis, size, stride, dilation, padding] = windows;
  const int64_t length = type.shape[axis], count = b.shape(gradient)[axis];
  const int64_t phases = std::min(stride, length), groups = ir::ceil_divide(length, stride);
  Shape shape = type.shape;
  shape[axis] = groups;
  shape.insert(shape.begin() + axis + 1, 1);
  std::vector<std::optional<NodeId>> sums(phases);
  for (int64_t tap = 0; tap < size; ++tap) {
    const int64_t margin = ir::ceil_divide(padding, stride),
                  place = tap * dilation + margin * stride - padding;
    const int64_t shift = place / stride - margin, phase = place % stride;
    const int64_t first = std::max<int64_t>(0, -shift), end = std::min(count, groups - shift);
    if (first >= end || phase >= phases) continue;
    Shape run = shape;
    run[axis] = end - first;
    const NodeId taken =
        b.slice(b.slice(gradient, std::ssize(type.shape), tap, 1), axis, first, end - first);
    const NodeId term = b.pad(b.reshape(taken, run), axis, first + shift, groups - end - shift);
    sums[phase] = sums[phase] ? b.apply(Op::add, {*sums[phase], term}) : term;
  }
  std::vector<NodeId> parts;
  parts.reserve(sums.size());
  for (const std::optional<NodeId>& sum : sums)
    parts.push_back(sum ? *sum : b.constant({type.dtype, shape}, 0));
  Shape whole = type.shape;
  whole[axis] = groups * phases;
  return b.slice(b.reshape(b.concat(parts, axis + 1), whole), axis, 0, length);
}

}  // namespace

NodeId window_gradient(ir::Builder& builder, const ir::Node& window, NodeId gradient) {
  const ir::Windows windows = ir::windows_of(window);
  const ir::Type& type = builder.type(window.operands[0]);
  const std::optional<NodeId> product =
      as_product_of_windows(builder, windows, type.shape[windows.axis], gradient);
  return product ? *product : summed_tap_by_tap(builder, windows, type, gradient);
}

}  // namespace fg::passes
