#include "passes/gpu/untangle.h"

#include <algorithm>
#include <map>
#include <set>

#include "passes/gpu/verdicts.h"

namespace fg::passes {
namespace {

using namespace ir;

/// Comparisons of ids with rows. These take a card about as long as a scatter does.
constexpr int64_t largest_masked_sum = 20'000'000;

void sum_by_masks(const Module& module, Nest& nest) {
  const Instruction write = nest.body.back();
  if (!nest.scatters() || write.kind != Instruction::Kind::accumulate || write.op != Op::add ||
      write.uses().size() != 2 || std::ranges::count_if(nest.body, &Instruction::writes) != 1) {
    return;
  }
  const ValueId id = write.uses()[1];
  const int64_t rows = module.buffers[write.buffer].type.shape[0];
  if (write.index[0] != Variable::value(id) || !nest.axes_of(Axis::Kind::ordered) ||
      nest.points(nest.all_axes()) > largest_masked_sum / rows) {
    return;
  }
  nest.body.pop_back();
  for (Axis& axis : nest.axes) {
    if (axis.kind == Axis::Kind::ordered) axis.kind = Axis::Kind::reduced;
  }
  Index index = write.index;
  index[0] = nest.add_axis({{rows}});
  const ValueId row = nest.add(Instruction::position(DType::i32, index[0]));
  const ValueId matches = nest.add(Instruction::compute(DType::boolean, Op::eq, {id, row}));
  const ValueId zero = nest.add(Instruction::constant(write.dtype, {}));
  const ValueId term =
      nest.add(Instruction::compute(write.dtype, Op::select, {matches, write.operands[0], zero}));
  const ValueId sum = nest.add(Instruction::reduce(write.dtype, Op::reduce_sum, {term}));
  nest.add(Instruction::accumulate(write.dtype, Op::add, write.buffer, index, sum));
}

/// The stores that should be a nest of their own, ahead of the rest.
std::vector<ValueId> early_stores(const Module& module, const Nest& nest) {
  const bool is_scalar = nest.points(nest.all_axes()) == 1 && !nest.reduced_axes();
  const bool sums_columns = nest.reduced_axes() && !nest.axes.back().is_reduced();
  if ((!is_scalar && !sums_columns) || nest.has_check()) return {};
  const std::vector<AxisSet> variation = nest.variation();
  std::vector<ValueId> stores;
  for (ValueId value = 0; value < nest.size(); ++value) {
    const Instruction& write = nest[value];
    if (!write.writes()) continue;
    if (is_scalar ? writes_state(write, module) : !(variation[value] & nest.reduced_axes()))
      continue;
    if (write.kind != Instruction::Kind::store ||
        std::ranges::count(nest.body, write.buffer, &Instruction::buffer) > 1) {
      return {};
    }
    stores.push_back(value);
  }
  if (std::ssize(stores) == std::ranges::count_if(nest.body, &Instruction::writes)) return {};
  return stores;
}

/// Takes the stores out of the nest, which then loads what they stored.
Nest peel(Nest& nest, const std::vector<ValueId>& stores) {
  Nest first{.axes = nest.axes}, rest{.axes = nest.axes};
  for (Axis& axis : first.axes) axis.kind = Axis::Kind::parallel;
  ValueCopier to_first(nest, first), to_rest(nest, rest);
  const std::vector<AxisSet> variation = nest.variation();
  for (const ValueId value : stores) {
    const Instruction& store = nest[value];
    to_first.copy(value);
    // What is the same down a column may be the epilogue's too, which cannot load it from there.
    if (nest.reduced_axes() && !(variation[store.operands[0]] & nest.reduced_axes())) continue;
    to_rest.replace(store.operands[0], rest.add(Instruction::load(store.dtype, store.buffer,
                                                                  to_rest.copy(store.index))));
  }
  for (ValueId value = 0; value < nest.size(); ++value) {
    if (nest[value].writes() && std::ranges::count(stores, value) == 0) to_rest.copy(value);
  }
  rest.remove_dead_code();
  nest = std::move(rest);
  return first;
}

/// Whether the nest makes temporary scalars from inputs and states alone.
bool makes_first_scalars(const Module& module, const Nest& nest) {
  return nest.rank() == 0 && std::ranges::all_of(nest.body, [&](const Instruction& instruction) {
           if (instruction.buffer == none)
             return !instruction.is_check() && !instruction.is_reduce();
           const Buffer& buffer = module.buffers[instruction.buffer];
           if (instruction.is_load()) return buffer.space < Buffer::Space::output;
           return instruction.kind == Instruction::Kind::store && buffer.type.shape.empty() &&
                  buffer.space == Buffer::Space::temporary;
         });
}

/// No state changes before the last check, so up to there the scalars can be computed again.
void move_scalars_into_checks(const Module& module, std::vector<Nest>& nests) {
  std::map<BufferId, std::pair<const Nest*, ValueId>> makers;
  std::set<BufferId> loaded;
  for (Nest& nest : nests) {
    if (nest.has_check()) {
      Nest whole{.axes = nest.axes};
      ValueCopier copier(nest, whole);
      for (ValueId value = 0; value < nest.size(); ++value) {
        if (const auto maker = makers.find(nest[value].buffer);
            maker != makers.end() && nest[value].is_load() && !nest.is_factor(value)) {
          copier.replace(value,
                         ValueCopier(*maker->second.first, whole).copy(maker->second.second));
        }
        copier.copy(value);
      }
      nest = std::move(whole);
    }
    const bool is_maker = makes_first_scalars(module, nest);
    for (const Instruction& access : nest.body) {
      if (access.is_load()) loaded.insert(access.buffer);
      if (access.writes()) makers.erase(access.buffer);
      if (access.writes() && is_maker) makers[access.buffer] = {&nest, access.operands[0]};
    }
  }
  for (Nest& nest : nests) {
    const auto is_needed = [&](const Instruction& i) {
      return i.writes() && loaded.contains(i.buffer);
    };
    if (makes_first_scalars(module, nest) && std::ranges::none_of(nest.body, is_needed)) nest = {};
  }
}

}  // namespace

void untangle_nests(Module& module) {
  std::vector<Nest> nests;
  for (Nest& nest : take_nests(module)) {
    sum_by_masks(module, nest);
    if (const std::vector<ValueId> stores = early_stores(module, nest); !stores.empty())
      nests.push_back(peel(nest, stores));
    nests.push_back(std::move(nest));
  }
  move_scalars_into_checks(module, nests);
  put_nests(module, std::move(nests));
}

}  // namespace fg::passes
