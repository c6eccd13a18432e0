#include "passes/layout/free_layout.h"

#include <utility>

#include "ir/rounding.h"

namespace fg::passes {

using namespace ir;

void FreeLayout::note(const Nest& nest, const Instruction& access,
                      const std::vector<AxisSet>& variation) {
  const ValueId product = nest.contraction();
  near_product_ |= product != none;
  std::vector<int> roles;
  for (const Affine& position : access.index) {
    // An access to one slice, or by an id, says nothing of which dimensions belong together.
    if (position.terms.empty() || position.terms.back().variable.kind != Variable::Kind::axis)
      return;
    const int axis = position.terms.back().variable.id;
    int role = nest.axes[axis].is_reduced() ? 1 : 0;
    for (const ValueId factor : product == none ? std::vector<ValueId>() : nest[product].operands) {
      role = 2 * role + (variation[factor] & axis_bit(axis) ? 1 : 0);
    }
    roles.push_back(role);
  }
  for (size_t dim = 0; dim < roles.size(); ++dim) kinds_[dim].push_back(roles[dim]);
}

std::vector<FreeLayout::Order> FreeLayout::orders() const {
  std::vector<Order> all;
  for (int dim = 0; dim < kinds_.size(); ++dim) all.insert(all.end(), {{dim, true}, {dim, false}});
  return all;
}

Shape FreeLayout::strides(Order chosen, const Type& type, const Target& target) const {
  Shape strides(type.shape.size());
  int64_t stride = 1;
  const auto place = [&](bool inner) {
    for (int dim = static_cast<int>(strides.size()) - 1; dim >= 0; --dim) {
      if ((chosen.with_its_likes ? are_alike(dim, chosen.innermost) : dim == chosen.innermost) ==
          inner)
        strides[dim] = std::exchange(stride, stride * type.shape[dim]);
    }
  };
  place(true);
  if (near_product_ && stride > target.lanes) {
    stride = round_up(stride, target.lanes);
    // A column of rows that lie a large power of two apart would fall into a few cache sets.
    constexpr int64_t line = 16;
    if (stride % (8 * line) == 0) stride += line;
  }
  place(false);
  return strides;
}

}  // namespace fg::passes
