#include "passes/gpu/families.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "passes/tile/group.h"

namespace fg::passes {
namespace {

using namespace ir;

constexpr double least_expansion = 2;

double expansion_of(const Nest& nest) {
  const ValueId product = nest.contraction();
  if (product == none) return 0;
  const std::vector<AxisSet> variation = nest.variation();
  double factors = 0;
  for (const ValueId factor : nest[product].operands) factors += nest.points(variation[factor]);
  return nest.points(nest.kept_axes()) / factors;
}

class FamilyFinder {
 public:
  FamilyFinder(const Module& module, const std::vector<Nest>& nests, const Target& target)
      : module_(module), nests_(nests), target_(target), writes_(module.buffers.size()) {
    for (const Nest& nest : nests) {
      for (const Instruction& access : nest.body) {
        if (access.writes()) ++writes_[access.buffer];
      }
    }
  }

  std::vector<Family> find() {
    for (int nest = 0; nest < std::ssize(nests_); ++nest) admit(nest);
    std::vector<Family> families;
    for (Family& family : families_) {
      if (!family.buffers.empty() && match_axes(family) && ends_in_sums(family))
        families.push_back(std::move(family));
    }
    return families;
  }

 private:
  /// The nest's family is the largest whose buffers it loads, or that it could found. Others of
  /// that size become one with it, and smaller ones are given up.
  Family* family_for(const Nest& nest) {
    std::vector<Family*> candidates;
    for (Family& family : families_) {
      const auto loads = [&](const Instruction& i) { return family.buffers.contains(i.buffer); };
      if (std::ranges::any_of(nest.body, loads)) candidates.push_back(&family);
    }
    if (const double expansion = expansion_of(nest);
        expansion >= least_expansion &&
        nest.points(nest.kept_axes()) * size_of(DType::f32) >= target_.l2) {
      candidates.push_back(&families_.emplace_back(Family{.expansion = expansion}));
      for (const Axis& axis : nest.axes) {
        if (!axis.is_reduced() && axis.extent.size > 1)
          candidates.back()->shape.push_back(axis.extent.size);
      }
    }
    if (candidates.empty()) return nullptr;
    const auto size = [](const Family* family) { return element_count(family->shape); };
    Family* largest = *std::ranges::max_element(candidates, {}, size);
    for (Family* other : candidates) {
      if (other == largest) continue;
      if (size(other) == size(largest)) {
        largest->buffers.merge(other->buffers);
        largest->nests.merge(other->nests);
      }
      other->buffers.clear();
    }
    return largest;
  }

  void admit(int id) {
    const Nest& nest = nests_[id];
    Family* family = family_for(nest);
    if (!family) return;
    family->nests[id];
    for (const Instruction& write : nest.body) {
      if (write.kind != Instruction::Kind::store || writes_[write.buffer] > 1) continue;
      const Buffer& buffer = module_.buffers[write.buffer];
      if (!buffer.is_external() && buffer.strides.empty() &&
          buffer.type.elements() == element_count(family->shape)) {
        family->buffers.insert(write.buffer);
      }
    }
  }

  /// Whether the nests could share a loop over all of the family's axes, were those buffers all.
  bool match_axes(Family& family) const {
    std::vector<Footprint> footprints;
    for (const auto& [id, relative] : family.nests) {
      std::erase_if(footprints.emplace_back(footprint_of(nests_[id], module_, target_)).touches,
                    [&](const Touch& touch) { return !family.buffers.contains(touch.buffer); });
    }
    Group group(footprints, 0, true);
    while (group.end() < std::ssize(footprints)) group.extend();
    if (group.members().size() < footprints.size() ||
        std::popcount(group.shared()) != std::ssize(family.shape)) {
      return false;
    }
    auto member = group.members().begin();
    for (auto& [id, relative] : family.nests) {
      for (AxisSet rest = group.shared(); rest; rest &= rest - 1) {
        const int own = member->axes[std::countr_zero(rest)];
        if (std::ranges::count(relative.axes, own) > 0) return false;
        if (nests_[id].axes[own].is_reduced())
          relative.summed |= axis_bit(static_cast<int>(relative.axes.size()));
        relative.axes.push_back(own);
      }
      ++member;
    }
    return true;
  }

  /// Whether all that leaves the family is written by the epilogue of a sum along its axes.
  bool ends_in_sums(const Family& family) const {
    for (const auto& [id, relative] : family.nests) {
      const Nest& nest = nests_[id];
      if (nest.has_check() || nest.scatters()) return false;
      const std::vector<AxisSet> variation = nest.variation();
      for (ValueId value = 0; value < nest.size(); ++value) {
        if (nest[value].writes() && !family.buffers.contains(nest[value].buffer) &&
            (!relative.summed || (variation[value] & nest.reduced_axes()))) {
          return false;
        }
      }
    }
    return true;
  }

  const Module& module_;
  const std::vector<Nest>& nests_;
  const Target& target_;
  std::vector<int> writes_;      // of each buffer
  std::deque<Family> families_;  // those without buffers are given up
};

}  // namespace

std::vector<Family> find_families(const Module& module, const std::vector<Nest>& nests,
                                  const Target& target) {
  return FamilyFinder(module, nests, target).find();
}

}  // namespace fg::passes
