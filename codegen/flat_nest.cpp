#include "codegen/flat_nest.h"

#include <algorithm>
#include <tuple>

namespace fg::codegen {
namespace {

using namespace ir;

void remove_axis(FlatNest& nest, int axis) {
  for (Instruction& instruction : nest.body) {
    for (Affine& offset : instruction.index) {
      offset = offset.substitute([&](Variable variable) -> Affine {
        if (variable.kind != Variable::Kind::axis || variable.id < axis) return variable;
        return variable.id == axis ? Affine() : Variable::axis(variable.id - 1);
      });
    }
  }
  nest.axes.erase(nest.axes.begin() + axis);
  nest.scales.erase(nest.scales.begin() + axis);
  if (nest.lanes >= axis) nest.lanes = nest.lanes == axis ? none : nest.lanes - 1;
}

bool continues(const FlatNest& nest, int outer, int inner) {
  const Axis &a = nest.axes[outer], &b = nest.axes[inner];
  if (outer == inner || a.kind != b.kind || a.kind == Axis::Kind::ordered || a.spans != none ||
      b.spans != none || b.extent.loop != none) {
    return false;
  }
  for (ValueId value = 0; value < nest.size(); ++value) {
    if (!nest[value].index.empty() &&
        nest.stride(value, outer) != nest.stride(value, inner) * b.extent.size) {
      return false;
    }
  }
  return true;
}

bool merge_two_axes(FlatNest& nest) {
  for (int outer = 0; outer < nest.rank(); ++outer) {
    for (int inner = 0; inner < nest.rank(); ++inner) {
      if (!continues(nest, outer, inner)) continue;
      Extent& extent = nest.axes[inner].extent;
      nest.scales[inner] = nest.scales[outer] * extent.size;
      extent = {nest.axes[outer].extent.size * extent.size, nest.axes[outer].extent.loop};
      if (nest.lanes == outer) nest.lanes = inner;
      remove_axis(nest, outer);
      return true;
    }
  }
  return false;
}

}  // namespace

bool FlatNest::jumps_along(ValueId access, int axis) const {
  return std::ranges::any_of(body[access].index[0].terms, [&](const Term& term) {
    return term.variable.kind == Variable::Kind::value && varies_along(term.variable.id, axis);
  });
}

std::vector<int> FlatNest::loop_order(AxisSet set) const {
  std::vector<std::tuple<bool, double, int>> keys;
  for (int axis = 0; axis < rank(); ++axis) {
    if (!(set & axis_bit(axis))) continue;
    double reach = 0;
    for (ValueId value = 0; value < size(); ++value) {
      if (body[value].buffer != none)
        reach += static_cast<double>(stride(value, axis)) * points(varies[value]);
    }
    const bool ordered = axes[axis].kind == Axis::Kind::ordered;
    keys.emplace_back(!ordered, ordered ? 0 : -reach, axis);
  }
  std::ranges::sort(keys);
  std::vector<int> order;
  order.reserve(keys.size());
  for (const auto& key : keys) order.push_back(std::get<2>(key));
  return order;
}

std::vector<ValueId> FlatNest::effects(bool inner) const {
  std::vector<ValueId> values;
  for (ValueId value = 0; value < size(); ++value) {
    const bool is_inner = varies[value] & reduced_axes();
    if ((body[value].writes() || body[value].is_check()) && is_inner == inner)
      values.push_back(value);
  }
  return values;
}

FlatNest flatten(const Nest& nest, std::span<const Buffer> buffers) {
  FlatNest flat{nest, std::vector<int64_t>(nest.rank(), 1)};
  for (Instruction& access : flat.body) {
    if (access.buffer != none)
      access.index = {offset_of(access.index, buffers[access.buffer].strides)};
  }
  for (int axis = flat.rank() - 1; axis >= 0; --axis) {
    if (flat.axes[axis].extent.size == 1) remove_axis(flat, axis);
  }
  while (merge_two_axes(flat)) {
  }
  flat.varies = flat.variation();
  return flat;
}

}  // namespace fg::codegen
