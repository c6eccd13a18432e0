#include "passes/lower/lower.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "ir/error.h"
#include "passes/lower/factors.h"
#include "passes/lower/storage.h"

namespace fg::passes {
namespace {

using namespace ir;

/// A nest being built, with the value of each node at each index that it has met.
struct Draft {
  Nest nest;
  std::map<std::pair<NodeId, Index>, ValueId> values;
};

/// The position along a last dimension of this size, which is taken out of `offset`. There is none
/// if that would take a division at run time.
std::optional<Affine> split_off(Affine& offset, int64_t size, const Nest& nest) {
  Affine outer = offset.constant / size, inner = offset.constant % size;
  int64_t largest = inner.constant;
  for (const auto& [variable, coefficient] : offset.terms) {
    if (coefficient % size == 0) {
      outer += Affine(variable) * (coefficient / size);
      continue;
    }
    if (variable.kind != Variable::Kind::axis) return std::nullopt;
    inner += Affine(variable) * coefficient;
    largest += coefficient * (nest.axes[variable.id].extent.size - 1);
  }
  if (largest >= size) return std::nullopt;
  offset = outer;
  return inner;
}

/// From an index into windows to one into what they slide over.
Index under_window(const Node& node, Index index) {
  const Windows windows = windows_of(node);
  if (windows.padding != 0) fail("padded windows must be simplified before lowering");
  index[windows.axis] = index[windows.axis] * windows.stride + index.back() * windows.dilation;
  index.pop_back();
  return index;
}

struct Place {
  Index index;
  bool carries = false;  // one position overflows into those before it, so only row-major will do
};

/// Where the element at `offset` lies in a row-major tensor of this shape.
Place unflatten(Affine offset, const Shape& shape, const Nest& nest) {
  Place place{Index(shape.size())};
  for (int dim = static_cast<int>(shape.size()) - 1; dim >= 0; --dim) {
    const bool is_first = element_count({shape.begin(), shape.begin() + dim}) == 1;
    const auto position = is_first ? std::nullopt : split_off(offset, shape[dim], nest);
    place.index[dim] = position.value_or(offset);
    if (!position) return {place.index, !is_first};
  }
  return place;
}

/// Dimensions of nodes that are not split into factors in their buffers.
using WholeDims = std::set<std::pair<NodeId, int>>;

class Lowering {
 public:
  /// Adds to `whole` the dimensions whose factors it finds to be in the way.
  Lowering(const Graph& graph, const Factors& factors, WholeDims& whole)
      : graph_(graph),
        factors_(factors),
        whole_(whole),
        buffers_(graph.size(), none),
        is_copied_(graph.size()) {
    for (const auto& [name, value] : graph.outputs) is_copied_[value] = true;
    for (const auto& [state, value] : graph.updates) is_copied_[value] = true;
    for (NodeId id = 0; id < graph.size(); ++id) {
      if (is_scatter(graph[id].op) || is_collective(graph[id].op))
        is_copied_[id] = is_copied_[graph[id].operands[0]] = true;
    }
  }

  Module run(bool fuse) {
    std::vector<BufferId> leaves(graph_.size(), none);
    for (NodeId id = 0; id < graph_.size(); ++id) {
      if (graph_[id].op == Op::input)
        leaves[id] = declare(id, Buffer::Space::input, graph_[id].text);
      if (graph_[id].op == Op::state)
        leaves[id] = declare(id, Buffer::Space::state, graph_[id].text);
    }
    buffers_ = leaves;
    for (const NodeId id : choose_stored(graph_, fuse)) store(id);
    for (const auto& [name, value] : graph_.outputs) {
      copy(value, declare(value, Buffer::Space::output, name));
    }
    for (const auto& [state, value] : graph_.updates) copy(value, leaves[state]);
    put_nests(module_, std::move(nests_));
    return std::move(module_);
  }

 private:
  BufferId declare(NodeId id, Buffer::Space space, std::string name) {
    Buffer buffer{space, {graph_[id].type.dtype}, std::move(name)};
    for (int dim = 0; dim < graph_[id].type.shape.size(); ++dim) {
      const Shape sizes =
          whole_.contains({id, dim}) ? Shape{graph_[id].type.shape[dim]} : factors_.of(id, dim);
      buffer.type.shape.insert(buffer.type.shape.end(), sizes.begin(), sizes.end());
    }
    if (buffer.is_external()) buffer.strides = row_major_strides(buffer.type.shape);
    return module_.add(std::move(buffer));
  }

  /// Emits the nests that compute a node into a new temporary.
  void store(NodeId id) {
    const Node& node = graph_[id];
    const BufferId buffer = declare(id, Buffer::Space::temporary, "");
    if (node.op == Op::concat) {
      store_parts(id, buffer);
    } else if (is_scatter(node.op)) {
      copy(node.operands[0], buffer);
      scatter(id, buffer);
    } else if (node.op == Op::contract) {
      contract(id, buffer);
    } else if (is_reduction(node.op)) {
      reduce(id, buffer);
    } else if (is_collective(node.op)) {
      copy(node.operands[0], buffer);
      combine_ranks(id, buffer);
    } else {
      copy(id, buffer);
    }
    buffers_[id] = buffer;
  }

  void copy(NodeId id, BufferId buffer) {
    Draft draft;
    const Index index = add_axes(draft, id);
    finish(draft, id, buffer, index, value_of(draft, id, index));
  }

  void store_parts(NodeId id, BufferId buffer) {
    const int64_t axis = graph_[id].integers[0];
    int64_t start = 0;
    for (const NodeId part : graph_[id].operands) {
      Draft draft;
      Index index = add_axes(draft, part);
      const ValueId value = value_of(draft, part, index);
      index[axis] += start;
      finish(draft, id, buffer, index, value);
      start += graph_[part].type.shape[axis];
    }
  }

  void scatter(NodeId id, BufferId buffer) {
    const Node& node = graph_[id];
    // Its nest would have no id in an index, and so pass for one that may move.
    if (node.type.shape[0] == 1) fail("a scatter onto one row must be simplified before lowering");
    const NodeId ids = node.operands[1], rows = node.operands[2];
    const auto id_dims = std::ssize(graph_[ids].type.shape);
    Draft draft;
    Index index;
    for (int dim = 0; dim < graph_[rows].type.shape.size(); ++dim) {
      index.push_back(
          add_axes(draft, rows, dim, dim < id_dims ? Axis::Kind::ordered : Axis::Kind::parallel));
    }
    const ValueId value = value_of(draft, rows, index);
    finish(draft, id, buffer, table_index(draft, ids, index), value, node.op == Op::scatter_add);
  }

  void combine_ranks(NodeId id, BufferId buffer) {
    module_.buffers[buffer].strides = row_major_strides(module_.buffers[buffer].type.shape);
    const DType dtype = graph_[id].type.dtype;
    Draft draft;
    const Index place = address(draft, id, buffer, add_axes(draft, id));
    const ValueId own = draft.nest.add(Instruction::load(dtype, buffer, place));
    draft.nest.add(Instruction::accumulate(dtype, graph_[id].op, buffer, place, own));
    nests_.push_back(std::move(draft.nest));
  }

  void contract(NodeId id, BufferId buffer) {
    const Node& node = graph_[id];
    const Einsum einsum = parse_einsum(node.text);
    Draft draft;
    const Index index = add_axes(draft, id);
    std::map<char, Affine> positions;
    for (size_t dim = 0; dim < index.size(); ++dim) positions[einsum.result[dim]] = index[dim];
    const auto operand = [&](NodeId of, const std::string& letters) {
      Index at;
      for (int dim = 0; dim < letters.size(); ++dim) {
        const auto [place, added] = positions.try_emplace(letters[dim]);
        if (added) place->second = add_axes(draft, of, dim, Axis::Kind::reduced);
        at.push_back(place->second);
      }
      return value_of(draft, of, at);
    };
    const ValueId left = operand(node.operands[0], einsum.left);
    const ValueId right = operand(node.operands[1], einsum.right);
    const auto product = draft.nest.reduced_axes()
                             ? Instruction::reduce(node.type.dtype, Op::contract, {left, right})
                             : Instruction::compute(node.type.dtype, Op::mul, {left, right});
    finish(draft, id, buffer, index, draft.nest.add(product));
  }

  void reduce(NodeId id, BufferId buffer) {
    const Node& node = graph_[id];
    Draft draft;
    Index index, kept;
    for (int dim = 0; dim < node.type.shape.size(); ++dim) {
      const bool reduced = std::ranges::count(node.integers, dim) > 0;
      index.push_back(add_axes(draft, node.operands[0], dim,
                               reduced ? Axis::Kind::reduced : Axis::Kind::parallel));
      kept.push_back(reduced ? Affine() : index.back());
    }
    ValueId value = value_of(draft, node.operands[0], index);
    if (draft.nest.reduced_axes()) {
      value = draft.nest.add(Instruction::reduce(node.type.dtype, node.op, {value}));
    }
    finish(draft, id, buffer, kept, value);
  }

  void finish(Draft& draft, NodeId id, BufferId buffer, const Index& index, ValueId value,
              bool accumulate = false) {
    const DType dtype = graph_[id].type.dtype;
    Index place = address(draft, id, buffer, index);
    draft.nest.add(accumulate
                       ? Instruction::accumulate(dtype, Op::add, buffer, std::move(place), value)
                       : Instruction::store(dtype, buffer, std::move(place), value));
    nests_.push_back(std::move(draft.nest));
  }

  /// Adds an axis for each factor of a dimension, and returns the position along it.
  Affine add_axes(Draft& draft, NodeId id, int dim, Axis::Kind kind) const {
    Affine position;
    for (const int64_t factor : factors_.of(id, dim)) {
      position = position * factor + draft.nest.add_axis({{factor}, kind});
    }
    return position;
  }

  Index add_axes(Draft& draft, NodeId id) const {
    Index index;
    for (int dim = 0; dim < graph_[id].type.shape.size(); ++dim) {
      index.push_back(add_axes(draft, id, dim, Axis::Kind::parallel));
    }
    return index;
  }

  /// Where a node's element lies in its buffer, whose dimensions are the node's factors.
  Index address(const Draft& draft, NodeId id, BufferId buffer_id, const Index& index) {
    Buffer& buffer = module_.buffers[buffer_id];
    const Affine offset = offset_of(index, row_major_strides(graph_[id].type.shape));
    Place place = unflatten(offset, buffer.type.shape, draft.nest);
    if (!place.carries) return std::move(place.index);
    buffer.strides = row_major_strides(buffer.type.shape);
    for (int dim = 0; dim < index.size() && !buffer.is_external() && !is_copied_[id]; ++dim) {
      if (unflatten(index[dim], factors_.of(id, dim), draft.nest).carries) whole_.emplace(id, dim);
    }
    return std::move(place.index);
  }

  /// From an index into gathered or scattered rows to one into their table.
  Index table_index(Draft& draft, NodeId ids, const Index& index) {
    const auto rest = index.begin() + std::ssize(graph_[ids].type.shape);
    Index result{Variable::value(value_of(draft, ids, {index.begin(), rest}))};
    result.insert(result.end(), rest, index.end());
    return result;
  }

  ValueId value_of(Draft& draft, NodeId id, const Index& index) {
    const auto [place, added] = draft.values.try_emplace({id, index});
    if (added) place->second = compute(draft, id, index);
    return place->second;
  }

  ValueId compute(Draft& draft, NodeId id, Index index) {
    const Node& node = graph_[id];
    const DType dtype = node.type.dtype;
    if (buffers_[id] != none) {
      return draft.nest.add(
          Instruction::load(dtype, buffers_[id], address(draft, id, buffers_[id], index)));
    }
    switch (node.op) {
      case Op::constant: return draft.nest.add(Instruction::constant(dtype, node.number));
      case Op::iota: return draft.nest.add(Instruction::position(dtype, index[node.integers[0]]));
      case Op::gather:
        return value_of(draft, node.operands[0], table_index(draft, node.operands[1], index));
      case Op::reshape: return reshaped(draft, node, index);
      case Op::permute: {
        Index source(index.size());
        for (size_t dim = 0; dim < index.size(); ++dim) source[node.integers[dim]] = index[dim];
        return value_of(draft, node.operands[0], source);
      }
      case Op::broadcast:
        for (size_t dim = 0; dim < index.size(); ++dim) {
          if (graph_[node.operands[0]].type.shape[dim] == 1) index[dim] = 0;
        }
        return value_of(draft, node.operands[0], index);
      case Op::slice:
        index[node.integers[0]] += node.integers[1];
        return value_of(draft, node.operands[0], index);
      case Op::window: return value_of(draft, node.operands[0], under_window(node, index));
      default: break;
    }
    if (!is_elementwise(node.op)) fail("{} must be expanded before lowering", info(node.op).name);
    auto instruction = Instruction::compute(dtype, node.op, {});
    for (const NodeId operand : node.operands) {
      instruction.operands.push_back(value_of(draft, operand, index));
    }
    if (node.op == Op::check) instruction.number.integer = node.integers[0];
    return draft.nest.add(std::move(instruction));
  }

  ValueId reshaped(Draft& draft, const Node& node, const Index& index) {
    const NodeId source = node.operands[0];
    const Shape& shape = graph_[source].type.shape;
    const Affine offset = offset_of(index, row_major_strides(node.type.shape));
    const Place place = unflatten(offset, shape, draft.nest);
    // Shapes with no common factors, such as 6 x 4 and 4 x 6, have to meet in memory.
    if (place.carries && buffers_[source] == none) store(source);
    return value_of(draft, source, place.index);
  }

  const Graph& graph_;
  const Factors& factors_;
  WholeDims& whole_;
  std::vector<BufferId> buffers_;  // of the nodes that are stored so far
  std::vector<bool> is_copied_;  // to or from a buffer that it may share only if their shapes agree
  std::vector<Nest> nests_;
  Module module_;
};

}  // namespace

/// A shifted position cannot be split into factors, and would fix its buffer's whole layout. Such
/// dimensions show only in lowering, which is then done again.
Module lower(const Graph& graph, bool fuse) {
  const Factors factors(graph);
  WholeDims whole;
  Module module = Lowering(graph, factors, whole).run(fuse);
  return whole.empty() ? std::move(module) : Lowering(graph, factors, whole).run(fuse);
}

}  // namespace fg::passes
