#include "passes/tile/loops.h"

#include <algorithm>
#include <utility>

namespace fg::passes {
using namespace ir;

Nest accumulate_across_tiles(Module& module, const Nest& nest, int partials, TiledGroup& tiled) {
  Nest head{.axes = nest.axes}, finish;
  Index kept_in_head, kept_in_finish, finish_axes(nest.rank());
  Shape shape;
  if (partials > 1) {
    kept_in_head.emplace_back(Variable::thread());
    kept_in_finish.push_back(finish.add_axis({{partials}, Axis::Kind::reduced}));
    shape.push_back(partials);
  }
  for (int axis = 0; axis < nest.rank(); ++axis) {
    if (nest.axes[axis].is_reduced()) continue;
    finish_axes[axis] = finish.add_axis(nest.axes[axis]);
    kept_in_head.emplace_back(Variable::axis(axis));
    kept_in_finish.push_back(finish_axes[axis]);
    shape.push_back(nest.axes[axis].extent.size);
  }
  Nest fill{.axes = finish.axes};
  for (Axis& axis : fill.axes) axis.kind = Axis::Kind::parallel;

  ValueCopier to_head(nest, head), to_finish(nest, finish, finish_axes);
  const std::vector<AxisSet> variation = nest.variation();
  for (ValueId value = 0; value < nest.size(); ++value) {
    const Instruction& instruction = nest[value];
    if (instruction.writes() || instruction.is_check()) {
      (variation[value] & nest.reduced_axes() ? to_head : to_finish).copy(value);
    }
    if (!instruction.is_reduce()) continue;
    const DType dtype = instruction.dtype;
    const BufferId sums = module.add({.type = {dtype, shape}});
    const ValueId identity = fill.add(Instruction::constant(dtype, instruction.identity()));
    fill.add(Instruction::store(dtype, sums, kept_in_finish, identity));
    head.add(Instruction::accumulate(dtype, instruction.combiner(), sums, kept_in_head,
                                     to_head.copy(value)));
    ValueId total = finish.add(Instruction::load(dtype, sums, kept_in_finish));
    if (partials > 1)
      total = finish.add(Instruction::reduce(dtype, instruction.reduction(), {total}));
    to_finish.replace(value, total);
  }
  tiled.fills.push_back(std::move(fill));
  tiled.finishes.push_back(std::move(finish));
  return head;
}

void follow_loop(Module& module, Nest& nest, int axis, int loop, int64_t tile,
                 const std::function<bool(BufferId)>& is_internal) {
  Extent& extent = nest.axes[axis].extent;
  extent = {tile, extent.loop == none && extent.size % tile == 0 ? none : loop};
  for (Instruction& instruction : nest.body) {
    for (size_t dim = 0; dim < instruction.index.size(); ++dim) {
      Affine& position = instruction.index[dim];
      const int64_t coefficient = position.coefficient(Variable::axis(axis));
      if (coefficient == 0) continue;
      if (instruction.buffer != none && is_internal(instruction.buffer)) {
        Buffer& buffer = module.buffers[instruction.buffer];
        buffer.type.shape[dim] = tile;
        if (!buffer.strides.empty()) buffer.strides = row_major_strides(buffer.type.shape);
      } else {
        position += Affine(Variable::loop(loop)) * coefficient;
      }
    }
  }
}

TiledGroup cut_into_tiles(Module& module, std::span<const Nest> nests, const Group& group,
                          const Schedule& schedule, std::span<const BufferUse> uses, int threads,
                          int depth) {
  TiledGroup tiled;
  std::vector<int> order;  // the group's tiled axes, as the loops take them
  int sharers = 1;
  for (const AxisSet axes : {schedule.shared, schedule.tiled & ~schedule.shared}) {
    if (!axes) continue;
    Loop& loop = tiled.loops.emplace_back();
    int64_t trips = 1;
    for (int axis = 0; axis < max_group_axes; ++axis) {
      if (!(axes & axis_bit(axis))) continue;
      order.push_back(axis);
      trips *= loop.axes.emplace_back(group.extent(axis), schedule.tiles[axis]).trips();
    }
    if (axes != schedule.shared) continue;
    loop.sharing = schedule.uneven ? Loop::Sharing::cyclic : Loop::Sharing::blocked;
    loop.threads = sharers = static_cast<int>(std::min<int64_t>(threads, trips));
  }

  const auto is_internal = [&](BufferId buffer) {
    return passes::is_internal(group, uses, buffer);
  };
  for (const Member& member : group.members()) {
    Nest nest = nests[member.nest];
    const AxisSet reduced = group.to_group(member, nest.reduced_axes());
    if (reduced & schedule.tiled) {
      nest = accumulate_across_tiles(module, nest, reduced & schedule.shared ? sharers : 1, tiled);
    }
    for (int i = 0; i < order.size(); ++i) {
      follow_loop(module, nest, member.axes[order[i]], depth + i, schedule.tiles[order[i]],
                  is_internal);
    }
    for (const Touch& touch : group.footprint(member).touches) {
      if (schedule.threading == Schedule::Threading::trips && is_internal(touch.buffer)) {
        module.buffers[touch.buffer].space = Buffer::Space::scratch;
      }
    }
    tiled.trip.push_back(std::move(nest));
  }
  return tiled;
}

}  // namespace fg::passes
