#include "passes/layout/lane_cost.h"

#include <algorithm>
#include <cmath>

#include "ir/strides.h"

namespace fg::passes {
namespace {

using namespace ir;

// Cycles.
constexpr double an_instruction = 0.5, a_row = 2, a_horizontal_reduction = 6;
constexpr double a_gathered_element = 2.5, a_scattered_element = 5, a_contested_element = 2;
constexpr double a_shuffled_vector = 1, a_masked_store = 4, a_vector_of_a_square = 10;
constexpr double a_transposed_vector = 3.5, a_strided_broadcast = 0.12;

}  // namespace

LaneCost::LaneCost(const Nest& nest)
    : nest_(nest), variation_(nest.variation()), effort_(effort_of(nest)) {
  for (ValueId value = 0; value < nest.size(); ++value) {
    if (nest[value].buffer != none) accesses_.push_back(value);
    if (nest.is_factor(value)) factors_.push_back(value);
  }
}

/// In elements. An address that comes from loaded ids has none, which -1 stands for.
int64_t LaneCost::stride(ValueId access, int axis, std::span<const Buffer> buffers) const {
  const Instruction& instruction = nest_[access];
  int64_t total = 0;
  for (size_t dim = 0; dim < instruction.index.size(); ++dim) {
    for (const auto& [variable, coefficient] : instruction.index[dim].terms) {
      if (variable == Variable::axis(axis))
        total += coefficient * buffers[instruction.buffer].strides[dim];
      if (variable.kind == Variable::Kind::value && (variation_[variable.id] & axis_bit(axis)))
        return -1;
    }
  }
  return total;
}

/// The length of the axis together with the outer ones that continue it in every buffer.
int64_t LaneCost::run_length(int axis, std::span<const Buffer> buffers) const {
  int64_t length = nest_.axes[axis].extent.size;
  for (int outer = axis - 1; outer >= 0; --outer) {
    const bool continues =
        nest_.axes[outer].kind == nest_.axes[axis].kind &&
        std::ranges::all_of(accesses_, [&](ValueId access) {
          return stride(access, outer, buffers) == stride(access, axis, buffers) * length;
        });
    if (continues) length *= nest_.axes[outer].extent.size;
  }
  return length;
}

/// The cycles for each element of an access that is not contiguous along the lanes.
double LaneCost::strided_element(ValueId access, int axis, bool may_transpose,
                                 std::span<const Buffer> buffers, const Target& target) const {
  const int64_t step = stride(access, axis, buffers);
  const bool writes = nest_[access].writes();
  const double filled = std::min<int64_t>(run_length(axis, buffers), target.lanes);
  if (is_short_stride(step, target.lanes))
    return step * (writes ? a_masked_store : a_shuffled_vector) / filled;
  for (int other = 0; may_transpose && step > 0 && other < nest_.rank(); ++other) {
    if (stride(access, other, buffers) == 1 && fills_a_square(filled, target.lanes) &&
        fills_a_square(run_length(other, buffers), target.lanes) &&
        (nest_.axes[other].is_reduced() || !(variation_[access] & nest_.reduced_axes()))) {
      return a_vector_of_a_square / filled;
    }
  }
  return writes ? a_scattered_element : a_gathered_element;
}

/// What it takes to bring one factor of a register-tiled product into the form that it needs.
double LaneCost::factor_cycles(ValueId factor, int axis, std::span<const Buffer> buffers,
                               const Target& target) const {
  const double elements = nest_.points(variation_[factor]);
  int64_t contiguous_depth = 0;
  for (int other = 0; other < nest_.rank(); ++other) {
    if (nest_.axes[other].is_reduced() && stride(factor, other, buffers) == 1) {
      contiguous_depth = std::max(contiguous_depth, run_length(other, buffers));
    }
  }
  if (!(variation_[factor] & axis_bit(axis)))
    return contiguous_depth ? 0 : elements * a_strided_broadcast;
  if (stride(factor, axis, buffers) == 1) return 0;
  if (!contiguous_depth) return elements * strided_element(factor, axis, false, buffers, target);
  const double blocks = std::ceil(static_cast<double>(contiguous_depth) / target.lanes);
  const double length = run_length(axis, buffers),
               padding = round_up(length, target.lanes) / length;
  return elements * padding / contiguous_depth * blocks * a_transposed_vector;
}

/// Whether a write puts many short pieces of its tile among those of other tiles, which other
/// threads may be writing.
bool LaneCost::interleaves_tiles(ValueId access, std::span<const Buffer> buffers) const {
  constexpr int64_t line = 16;
  const Instruction& write = nest_[access];
  if (!write.writes() || buffers[write.buffer].space == Buffer::Space::scratch ||
      nest_.points(variation_[access]) <= line)
    return false;
  for (size_t dim = 0; dim < write.index.size(); ++dim) {
    const Affine& position = write.index[dim];
    const bool is_tiled =
        !position.terms.empty() && position.terms[0].variable.kind < Variable::Kind::axis;
    const std::optional<int> axis = position.plain_axis();
    const int64_t length = axis ? nest_.axes[*axis].extent.size : 1;
    if (is_tiled && (axis || position.terms.size() == 1) &&
        length * buffers[write.buffer].strides[dim] < line)
      return true;
  }
  return false;
}

/// How much longer a register tile takes for having too few sums to hide their latency.
double LaneCost::waiting(int axis, double vectors, std::span<const Buffer> buffers) const {
  constexpr double enough_sums = 8;
  const ValueId panel = factors_[variation_[factors_[0]] & axis_bit(axis) ? 0 : 1];
  int64_t rows = 1;
  for (int other = 0; other < nest_.rank(); ++other) {
    if (nest_.kept_axes() & ~variation_[panel] & axis_bit(other))
      rows = std::max(rows, run_length(other, buffers));
  }
  return std::max(1.0, enough_sums / (rows * vectors));
}

double LaneCost::cycles(int axis, std::span<const Buffer> buffers, const Target& target) const {
  const auto varies = [&](ValueId value) { return (variation_[value] & axis_bit(axis)) != 0; };
  const bool reduced = nest_.axes[axis].is_reduced();
  const bool register_tiled =
      !reduced && std::ranges::count_if(factors_, varies) == 1 && factors_.size() == 2;
  const double length = run_length(axis, buffers);
  const double vectors_a_point = std::ceil(length / target.lanes) / length;
  const double points = nest_.points(nest_.all_axes()), results = nest_.points(nest_.kept_axes());

  const double inner =
      register_tiled ? effort_.inner * waiting(axis, std::ceil(length / target.lanes), buffers)
                     : effort_.inner + factors_.size();
  double total = points * vectors_a_point * inner * an_instruction;
  if (reduced) {
    total += results * (a_horizontal_reduction + effort_.epilogue * an_instruction);
  } else {
    total += results * (vectors_a_point * effort_.epilogue * an_instruction + a_row / length);
  }
  for (const ValueId access : accesses_) {
    if (interleaves_tiles(access, buffers))
      total += nest_.points(variation_[access]) * a_contested_element;
    if (register_tiled && std::ranges::count(factors_, access) > 0) {
      total += factor_cycles(access, axis, buffers, target);
    } else if (varies(access) && stride(access, axis, buffers) != 1) {
      total += (variation_[access] & nest_.reduced_axes() ? points : results) *
               strided_element(access, axis, !register_tiled, buffers, target);
    }
  }
  return total;
}

}  // namespace fg::passes
