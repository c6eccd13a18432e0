#include "ir/value.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

namespace fg::ir {
namespace {

/// Calls `action` with a value of the C++ type that holds `dtype` in memory.
void with_storage_type(DType dtype, const auto& action) {
  switch (dtype) {
    case DType::boolean: return action(uint8_t{});
    case DType::i32: return action(int32_t{});
    case DType::u32: return action(uint32_t{});
    case DType::i64: return action(int64_t{});
    case DType::f32: return action(float{});
  }
}

/// For each index of `shape` in row-major order, its dot product with `strides`, plus `base`.
std::vector<int64_t> offsets(const Shape& shape, const Shape& strides, int64_t base = 0) {
  std::vector<int64_t> result{base};
  result.reserve(element_count(shape));
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    const size_t inner = result.size();
    for (int64_t i = 1; i < shape[axis]; ++i) {
      for (size_t j = 0; j < inner; ++j) result.push_back(result[j] + i * strides[axis]);
    }
  }
  return result;
}

/// Strides that stay in place along axes of size one.
Shape repeating_strides(const Shape& shape) {
  Shape strides = row_major_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] *= shape[axis] != 1;
  return strides;
}

class Evaluator {
 public:
  Evaluator(const Graph& graph, NodeId id, std::span<const Value> values)
      : graph_(graph), node_(graph[id]), shape_(node_.type.shape), values_(values) {}

  Value result() const {
    if (is_elementwise(node_.op)) return elementwise();
    switch (node_.op) {
      case Op::constant: return Value(node_.type.elements(), node_.number);
      case Op::iota: return iota();
      case Op::permute: return permute();
      case Op::broadcast: return picked(offsets(shape_, repeating_strides(shape(0))));
      case Op::slice: return slice();
      case Op::window: return window();
      case Op::concat: return concat();
      case Op::reduce_sum: return reduce(Op::add);
      case Op::reduce_max: return reduce(Op::max);
      case Op::contract: return contract();
      case Op::gather: return picked(row_offsets());
      case Op::scatter_add:
      case Op::scatter_set: return scatter();
      default: return operand(0);
    }
  }

 private:
  const Value& operand(size_t i) const { return values_[node_.operands[i]]; }
  const Shape& shape(size_t i) const { return graph_[node_.operands[i]].type.shape; }

  Scalar combined(Op op, Scalar a, Scalar b) const {
    return evaluate(op, node_.type.dtype, node_.type.dtype, std::array{a, b});
  }

  Value picked(const std::vector<int64_t>& places) const {
    Value result(places.size());
    std::ranges::transform(places, result.begin(), [&](int64_t i) { return operand(0)[i]; });
    return result;
  }

  Value elementwise() const {
    const DType from = graph_[node_.operands.back()].type.dtype;
    const size_t arity = node_.operands.size();
    Value result(operand(0).size());
    std::array<Scalar, 3> scalars;
    for (size_t i = 0; i < result.size(); ++i) {
      for (size_t j = 0; j < arity; ++j) scalars[j] = operand(j)[i];
      result[i] = evaluate(node_.op, node_.type.dtype, from, {scalars.data(), arity});
    }
    return result;
  }

  Value iota() const {
    Shape strides(shape_.size());
    strides[node_.integers[0]] = 1;
    Value result;
    for (const int64_t position : offsets(shape_, strides)) result.push_back({.integer = position});
    return result;
  }

  Value permute() const {
    const Shape from = row_major_strides(shape(0));
    Shape strides;
    for (const int64_t axis : node_.integers) strides.push_back(from[axis]);
    return picked(offsets(shape_, strides));
  }

  Value slice() const {
    const Shape strides = row_major_strides(shape(0));
    return picked(offsets(shape_, strides, node_.integers[1] * strides[node_.integers[0]]));
  }

  Value window() const {
    const auto [axis, size, stride, dilation, padding] = windows_of(node_);
    Shape along(shape_.size()), across = row_major_strides(shape(0));
    along[axis] = stride;
    along.back() = dilation;
    const int64_t step = std::exchange(across[axis], 0);
    across.push_back(0);
    const auto positions = offsets(shape_, along, -padding), lines = offsets(shape_, across);
    Value result(positions.size());
    for (size_t i = 0; i < result.size(); ++i) {
      if (positions[i] >= 0 && positions[i] < shape(0)[axis])
        result[i] = operand(0)[lines[i] + positions[i] * step];
    }
    return result;
  }

  Value concat() const {
    const int64_t axis = node_.integers[0];
    const Shape strides = row_major_strides(shape_);
    Value result(node_.type.elements());
    int64_t start = 0;
    for (size_t part = 0; part < node_.operands.size(); ++part) {
      auto element = operand(part).begin();
      for (const int64_t i : offsets(shape(part), strides, start)) result[i] = *element++;
      start += shape(part)[axis] * strides[axis];
    }
    return result;
  }

  Value reduce(Op op) const {
    Value result(node_.type.elements(), identity_of(node_.op, node_.type.dtype));
    auto element = operand(0).begin();
    for (const int64_t i : offsets(shape(0), repeating_strides(shape_))) {
      result[i] = combined(op, result[i], *element++);
    }
    return result;
  }

  Value contract() const {
    const Einsum einsum = parse_einsum(node_.text);
    std::string summed;
    Shape depth;
    for (size_t i = 0; i < einsum.left.size(); ++i) {
      if (einsum.result.find(einsum.left[i]) != std::string::npos) continue;
      summed += einsum.left[i];
      depth.push_back(shape(0)[i]);
    }
    // Where an operand's elements lie as `letters` run over `sizes`.
    const auto walk = [&](int side, const std::string& letters, const Shape& sizes) {
      const Shape own = row_major_strides(shape(side));
      Shape strides;
      for (const char letter : letters) {
        const size_t axis = (side == 0 ? einsum.left : einsum.right).find(letter);
        strides.push_back(axis == std::string::npos ? 0 : own[axis]);
      }
      return offsets(sizes, strides);
    };
    const auto left = walk(0, einsum.result, shape_), right = walk(1, einsum.result, shape_);
    const auto left_steps = walk(0, summed, depth), right_steps = walk(1, summed, depth);
    Value result(left.size());
    for (size_t i = 0; i < result.size(); ++i) {
      const Scalar *a = &operand(0)[left[i]], *b = &operand(1)[right[i]];
      result[i].real = std::transform_reduce(
          left_steps.begin(), left_steps.end(), right_steps.begin(), 0.0, std::plus{},
          [&](int64_t j, int64_t k) { return a[j].real * b[k].real; });
    }
    return result;
  }

  /// Where the elements of table[ids] lie in the table.
  std::vector<int64_t> row_offsets() const {
    const int64_t width = std::ssize(operand(0)) / shape(0)[0];
    std::vector<int64_t> places;
    places.reserve(operand(1).size() * width);
    for (const Scalar& id : operand(1)) {
      for (int64_t i = 0; i < width; ++i) places.push_back(id.integer * width + i);
    }
    return places;
  }

  Value scatter() const {
    Value result = operand(0);
    auto element = operand(2).begin();
    for (const int64_t i : row_offsets()) {
      result[i] = node_.op == Op::scatter_add ? combined(Op::add, result[i], *element) : *element;
      ++element;
    }
    return result;
  }

  const Graph& graph_;
  const Node& node_;
  const Shape& shape_;
  std::span<const Value> values_;
};

}  // namespace

Value load(const Type& type, const std::byte* bytes) {
  Value value(type.elements());
  with_storage_type(type.dtype, [&]<class T>(T) {
    const T* element = reinterpret_cast<const T*>(bytes);
    for (Scalar& scalar : value) {
      if constexpr (std::is_floating_point_v<T>) {
        scalar.real = *element++;
      } else {
        scalar.integer = *element++;
      }
    }
  });
  return value;
}

void store(const Value& value, DType dtype, std::byte* bytes) {
  with_storage_type(dtype, [&]<class T>(T) {
    std::ranges::transform(value, reinterpret_cast<T*>(bytes), [](Scalar scalar) {
      return std::is_floating_point_v<T> ? static_cast<T>(scalar.real)
                                         : static_cast<T>(scalar.integer);
    });
  });
}

Value evaluate(const Graph& graph, NodeId id, std::span<const Value> values) {
  return Evaluator(graph, id, values).result();
}

}  // namespace fg::ir
