#include "ir/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "ir/error.h"

namespace fg::ir {
namespace {

bool admits(Domain domain, DType dtype) {
  switch (domain) {
    case Domain::real: return dtype == DType::f32;
    case Domain::numeric: return dtype != DType::boolean;
    case Domain::integer: return dtype != DType::boolean && dtype != DType::f32;
    case Domain::bits: return dtype != DType::f32;
    default: return true;
  }
}

/// The typing rules, for one node.
class Inference {
 public:
  Inference(const Node& node, std::span<const Type* const> operands)
      : node_(node), operands_(operands) {}

  Type result() const {
    const OpInfo& op = info(node_.op);
    require(op.arity < 0 ? !operands_.empty() : std::ssize(operands_) == op.arity,
            "it has the wrong number of operands");
    require(operands_.empty() || admits(op.domain, operand(0).dtype), "it takes no such dtype");
    require_attributes();
    if (needs_type(node_.op)) verify(node_.type.shape);
    if (op.kind == OpKind::elementwise) return elementwise();
    if (op.kind == OpKind::view) return view();
    if (op.kind == OpKind::ranks) return operand(0);
    switch (node_.op) {
      case Op::iota: return iota();
      case Op::concat: return concat();
      case Op::reduce_sum:
      case Op::reduce_max: return reduction();
      case Op::contract: return contraction();
      case Op::gather: return rows();
      case Op::scatter_add:
      case Op::scatter_set: return scatter();
      case Op::stop_gradient: return operand(0);
      case Op::grad: return gradient();
      default: return node_.type;
    }
  }

 private:
  const Type& operand(int i) const { return *operands_[i]; }

  void require(bool holds, std::string_view reason) const {
    if (holds) return;
    std::vector<std::string> types;
    types.reserve(operands_.size());
    for (const Type* type : operands_) types.push_back(to_string(*type));
    fail("{}({}){}{}: {}", info(node_.op).name, fmt::join(types, ", "),
         node_.integers.empty() ? "" : " " + to_string(node_.integers),
         needs_type(node_.op) ? " to " + to_string(node_.type) : "", reason);
  }

  void require_attributes() const {
    const Op op = node_.op;
    const bool named = is_named_leaf(op) || op == Op::contract;
    require(named != node_.text.empty(), named ? "it needs a quoted text" : "it takes no text");
    if (op == Op::permute || is_reduction(op)) return;
    const size_t count = op == Op::window  ? 5
                         : op == Op::slice ? 2
                                           : op == Op::iota || op == Op::check || op == Op::concat;
    require(node_.integers.size() == count, "it has the wrong number of integers");
  }

  int64_t axis_of(const Type& type, int64_t axis) const {
    require(axis >= 0 && axis < std::ssize(type.shape), "there is no such axis");
    return axis;
  }

  Type iota() const {
    axis_of(node_.type, node_.integers[0]);
    return {DType::i32, node_.type.shape};
  }

  Type elementwise() const {
    Type type = *operands_.back();
    for (size_t i = 0; i < operands_.size(); ++i) {
      const bool condition = node_.op == Op::select && i == 0;
      require(operand(i).shape == type.shape, "the shapes differ");
      require(operand(i).dtype == (condition ? DType::boolean : type.dtype),
              condition ? "the condition is not bool" : "the dtypes differ");
    }
    if (node_.op == Op::check) {
      require(type.dtype == DType::i32, "ids must be i32");
      require(node_.integers[0] > 0 && node_.integers[0] <= max_axis_size, "no such bound");
    }
    if (node_.op == Op::cast) type.dtype = node_.type.dtype;
    if (is_comparison(node_.op)) type.dtype = DType::boolean;
    return type;
  }

  Type view() const {
    const Shape &from = operand(0).shape, &to = node_.type.shape;
    if (node_.op == Op::permute) return permutation();
    if (node_.op == Op::window) return windows();
    if (node_.op == Op::reshape) {
      require(element_count(from) == element_count(to), "the numbers of elements differ");
    } else if (node_.op == Op::broadcast) {
      require(std::ranges::equal(from, to, [](int64_t a, int64_t b) { return a == b || a == 1; }),
              "only axes of size one can repeat");
    } else {
      const int64_t axis = axis_of(operand(0), node_.integers[0]), start = node_.integers[1];
      require(agree_off_axis(from, to, axis), "the other axes differ");
      require(start >= 0 && start <= from[axis] - to[axis], "it runs past the end");
    }
    return {operand(0).dtype, to};
  }

  Type permutation() const {
    Type type = operand(0);
    Shape axes(type.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    require(std::ranges::is_permutation(axes, node_.integers), "each axis must appear once");
    for (const int64_t i : axes) type.shape[i] = operand(0).shape[node_.integers[i]];
    return type;
  }

  Type windows() const {
    const Windows windows = windows_of(node_);
    Type type = operand(0);
    int64_t& length = type.shape[axis_of(type, windows.axis)];
    length = windows.count(length);
    require(length > 0, "there are no such windows");
    type.shape.push_back(windows.size);
    return type;
  }

  static bool agree_off_axis(Shape a, const Shape& b, int64_t axis) {
    if (a.size() == b.size()) a[axis] = b[axis];
    return a == b;
  }

  Type concat() const {
    Type type = operand(0);
    const int64_t axis = axis_of(type, node_.integers[0]);
    for (const Type* part : operands_.subspan(1)) {
      require(part->dtype == type.dtype, "the dtypes differ");
      require(agree_off_axis(type.shape, part->shape, axis), "the other axes differ");
      type.shape[axis] += part->shape[axis];
    }
    return type;
  }

  Type reduction() const {
    Type type = operand(0);
    int64_t previous = -1;
    for (const int64_t axis : node_.integers) {
      type.shape[axis_of(type, axis)] = 1;
      require(std::exchange(previous, axis) < axis, "the axes must be distinct and ascending");
    }
    return type;
  }

  Type contraction() const {
    const auto [left, right, result] = parse_einsum(node_.text);
    require(operand(1).dtype == DType::f32, "the dtypes differ");
    std::map<char, int64_t> sizes;
    for (const int side : {0, 1}) {
      const std::string& term = side == 0 ? left : right;
      const Shape& shape = operand(side).shape;
      require(term.size() == shape.size(), "each axis needs one letter");
      for (size_t i = 0; i < term.size(); ++i) {
        require(sizes.emplace(term[i], shape[i]).first->second == shape[i],
                "the sizes of a shared axis differ");
      }
    }
    const std::string all = left + right + result;
    for (const char letter : all) {
      require(std::ranges::count(all, letter) > 1, "each letter must be in two or three terms");
    }
    Type type;
    for (const char letter : result) type.shape.push_back(sizes[letter]);
    return type;
  }

  /// The type of table[ids].
  Type rows() const {
    const Type& table = operand(0);
    require(!table.shape.empty(), "a scalar has no rows");
    require(operand(1).dtype == DType::i32, "ids must be i32");
    Type type{table.dtype, operand(1).shape};
    type.shape.insert(type.shape.end(), table.shape.begin() + 1, table.shape.end());
    return type;
  }

  Type scatter() const {
    require(operand(2) == rows(), "the rows do not have the type of base[ids]");
    return operand(0);
  }

  Type gradient() const {
    require(operand(0).elements() == 1, "only a scalar has a gradient");
    require(operand(1).dtype == DType::f32, "gradients are taken with respect to f32");
    return operand(1);
  }

  const Node& node_;
  std::span<const Type* const> operands_;
};

void verify_node(const Graph& graph, NodeId id) {
  std::vector<const Type*> operands;
  for (const NodeId operand : graph[id].operands) {
    if (operand < 0 || operand >= id) fail("its operand %{} does not precede it", operand);
    operands.push_back(&graph[operand].type);
  }
  const Type type = infer_type(graph[id], operands);
  if (type != graph[id].type) {
    fail("its type is {}, not {}", to_string(type), to_string(graph[id].type));
  }
}

void verify_interface(const Graph& graph) {
  const auto node = [&](NodeId id) -> const Node& {
    if (id < 0 || id >= graph.size()) fail("there is no node %{}", id);
    return graph[id];
  };
  std::set<std::string_view> outputs;
  for (const auto& [name, value] : graph.outputs) {
    node(value);
    if (!outputs.insert(name).second) fail("two outputs are named \"{}\"", name);
  }
  std::set<NodeId> updated;
  for (const Update& update : graph.updates) {
    const Node &state = node(update.state), &value = node(update.value);
    if (state.op != Op::state) fail("%{} is updated, but is not a state", update.state);
    if (!updated.insert(update.state).second) fail("\"{}\" is updated twice", state.text);
    if (state.type != value.type) {
      fail("\"{}\" is {}, but its next value is {}", state.text, to_string(state.type),
           to_string(value.type));
    }
  }
}

}  // namespace

void verify(const Shape& shape, size_t most_axes) {
  if (shape.size() > most_axes)
    fail("{} axes are more than the limit of {}", shape.size(), most_axes);
  int64_t room = max_elements;
  for (const int64_t size : shape) {
    if (size < 1) fail("the shape {} has a size below one", to_string(shape));
    if (size > max_axis_size || size > room) {
      fail("the shape {} is too large: the limits are 2^31 - 1 along an axis and 2^48 in all",
           to_string(shape));
    }
    room /= size;
  }
}

bool needs_type(Op op) {
  return info(op).kind == OpKind::leaf || op == Op::cast ||
         (is_view(op) && op != Op::permute && op != Op::window);
}

Type infer_type(const Node& node, std::span<const Type* const> operands) {
  Type type = Inference(node, operands).result();
  verify(type.shape);
  return type;
}

void verify(const Graph& graph) {
  std::set<std::pair<Op, std::string_view>> names;
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Node& node = graph[id];
    try {
      verify_node(graph, id);
    } catch (const Error& error) {
      fail("node %{}: {}", id, error.what());
    }
    if (is_named_leaf(node.op) && !names.emplace(node.op, node.text).second) {
      fail("two {}s are named \"{}\"", info(node.op).name, node.text);
    }
  }
  verify_interface(graph);
}

}  // namespace fg::ir
