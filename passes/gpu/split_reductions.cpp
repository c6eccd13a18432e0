#include "passes/gpu/split_reductions.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "passes/gpu/block_cost.h"

namespace fg::passes {
namespace {

using namespace ir;

constexpr int64_t part_grain = 64;  // keeps the parts aligned for vectors and tensor cores
constexpr double worth_splitting = 0.8;

/// Consecutive parts of one length.
struct PartRun {
  int64_t first = 0, count = 0, length = 0;
};

/// The nests for the whole parts and for any shorter last one, and then the one that combines them.
std::vector<Nest> split_in_parts(Module& module, const Nest& nest, int axis, int64_t length) {
  const int64_t size = nest.axes[axis].extent.size, whole = size / length;
  std::vector<PartRun> runs{{0, whole, length}};
  if (size % length != 0) runs.push_back({whole, 1, size % length});
  const int64_t parts = ceil_divide(size, length);

  std::vector<Nest> nests(runs.size() + 1);
  std::vector<ValueCopier> copiers;
  std::vector<Index> places(nests.size());  // in the buffers of partial results
  Shape shape{parts};
  for (size_t i = 0; i < nests.size(); ++i) {
    const bool combines = i == runs.size();
    const Affine part = combines ? nests[i].add_axis({{parts}, Axis::Kind::reduced})
                                 : nests[i].add_axis({{runs[i].count}}) + runs[i].first;
    places[i].push_back(part);
    Index axes(nest.rank());
    for (int own = 0; own < nest.rank(); ++own) {
      Axis copy = nest.axes[own];
      if (combines && copy.is_reduced()) continue;
      if (own == axis) copy.extent.size = runs[i].length;
      axes[own] = nests[i].add_axis(copy) + (own == axis ? part * length : Affine());
      if (!copy.is_reduced()) places[i].push_back(axes[own]);
      if (combines) shape.push_back(copy.extent.size);
    }
    copiers.emplace_back(nest, nests[i], axes);
  }

  const std::vector<AxisSet> variation = nest.variation();
  for (ValueId value = 0; value < nest.size(); ++value) {
    const Instruction& instruction = nest[value];
    if (instruction.writes() || instruction.is_check()) {
      const bool is_inner = variation[value] & nest.reduced_axes();
      for (size_t i = 0; i < nests.size(); ++i) {
        if (is_inner == (i < runs.size())) copiers[i].copy(value);
      }
    }
    if (!instruction.is_reduce()) continue;
    const DType dtype = instruction.dtype;
    const BufferId partials = module.add({.type = {dtype, shape}});
    for (size_t i = 0; i < runs.size(); ++i)
      nests[i].add(Instruction::store(dtype, partials, places[i], copiers[i].copy(value)));
    const ValueId partial = nests.back().add(Instruction::load(dtype, partials, places.back()));
    copiers.back().replace(
        value, nests.back().add(Instruction::reduce(dtype, instruction.reduction(), {partial})));
  }
  return nests;
}

/// The length of a part, or the axis's own if it is best left whole.
int64_t best_part_length(const Nest& nest, int axis, const Target& target) {
  const int64_t size = nest.axes[axis].extent.size;
  double best_cycles = worth_splitting * NestCost(nest).alone(target).cycles;
  int64_t best = size;
  const int64_t grain = size > part_grain && axis == nest.rank() - 1 ? part_grain : 1;
  for (int64_t parts = 2; parts <= 4 * target.threads && best_cycles > launch_cycles; parts *= 2) {
    const int64_t length = round_up(ceil_divide(size, parts), grain);
    if (length >= size) continue;
    Module unused;
    const std::vector<Nest> nests = split_in_parts(unused, nest, axis, length);
    const double cycles = NestCost(nests.front()).alone(target).cycles + launch_cycles +
                          NestCost(nests.back()).alone(target).cycles;
    if (cycles < best_cycles) {
      best = length;
      best_cycles = cycles;
    }
  }
  return best;
}

/// The nests that should stand for this one, or none if it is best left whole.
std::vector<Nest> parts_of(Module& module, const Nest& nest, const Target& target) {
  if (!nest.reduced_axes()) return {};
  const auto longest = std::ranges::max_element(
      nest.axes, {}, [](const Axis& axis) { return axis.is_reduced() ? axis.extent.size : 0; });
  const auto axis = static_cast<int>(longest - nest.axes.begin());
  const int64_t length = best_part_length(nest, axis, target);
  if (length == longest->extent.size) return {};
  return split_in_parts(module, nest, axis, length);
}

}  // namespace

void split_reductions(Module& module, const Target& target) {
  for (Statement& statement : take_statements(module)) {
    const auto* nest = std::get_if<Nest>(&statement);
    std::vector<Nest> parts = nest ? parts_of(module, *nest, target) : std::vector<Nest>();
    if (parts.empty()) module.kernels.push_back({{std::move(statement)}});
    for (Nest& part : parts) module.kernels.push_back({{std::move(part)}});
  }
  remove_unused_buffers(module);
}

}  // namespace fg::passes
