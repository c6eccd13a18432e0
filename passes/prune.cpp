#include "passes/prune.h"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <utility>

namespace fg::passes {
namespace {

using namespace ir;

// In instructions, summed over the readers. Starting from a value that the same nest stores saves
// a write and a read; starting from one of its operands saves only the write.
constexpr int budget_from_result = 32;
constexpr int budget_from_operand = 4;

struct Readers {
  int count = 0;
  int writers = 0;
  bool need_memory = false;  // one of them cannot take an expression in place of its load
};

std::vector<Readers> find_readers(const Module& module, const std::vector<Nest>& nests) {
  std::vector<Readers> readers(module.buffers.size());
  for (const Nest& nest : nests) {
    const bool is_final_copy = std::ranges::any_of(nest.body, [&](const Instruction& instruction) {
      return instruction.writes() && module.buffers[instruction.buffer].is_external();
    });
    const std::vector<AxisSet> variation = nest.variation();
    for (ValueId value = 0; value < nest.size(); ++value) {
      const Instruction& instruction = nest[value];
      if (instruction.writes()) ++readers[instruction.buffer].writers;
      if (!instruction.is_load()) continue;
      const bool in_inner_loop = variation[value] & nest.reduced_axes();
      const AxisSet visited = in_inner_loop ? nest.all_axes() : nest.kept_axes();
      Readers& of_buffer = readers[instruction.buffer];
      ++of_buffer.count;
      of_buffer.need_memory |= is_final_copy || variation[value] != visited ||
                               !instruction.uses().empty() || nest.is_factor(value);
    }
  }
  return readers;
}

void remove_unread_stores(const Module& module, std::vector<Nest>& nests) {
  std::vector<bool> read(module.buffers.size());
  for (Nest& nest : std::views::reverse(nests)) {
    for (Instruction& instruction : nest.body) {
      const BufferId buffer = instruction.buffer;
      // Other ranks may need a collective that this one does not.
      if (instruction.writes() && !read[buffer] && !nest.is_collective() &&
          !module.buffers[buffer].is_external()) {
        instruction = {};
      }
    }
    nest.remove_dead_code();
    for (const Instruction& instruction : nest.body) {
      if (instruction.is_load()) read[instruction.buffer] = true;
    }
  }
  std::erase_if(nests, [](const Nest& nest) { return nest.body.empty(); });
}

/// How to compute a buffer's elements again: a nest whose last instruction would store them.
using Recipe = Nest;

/// The recipe for a store, if it is within budget. `kept` has the store of each value that stays.
std::optional<Recipe> find_recipe(const Nest& nest, ValueId store,
                                  const std::map<ValueId, ValueId>& kept, int readers) {
  Recipe recipe{.axes = nest.axes};
  ValueCopier copier(nest, recipe);
  std::set<BufferId> results;
  for (const auto& [value, its_store] : kept) {
    const Instruction& source = nest[its_store];
    copier.replace(value, recipe.add(Instruction::load(source.dtype, source.buffer, source.index)));
    results.insert(source.buffer);
  }
  copier.copy(store);
  recipe.remove_dead_code();

  const std::vector<AxisSet> variation = recipe.variation();
  int cost = 0, full_size_loads = 0, budget = budget_from_result;
  for (ValueId value = 0; value < recipe.size(); ++value) {
    const Instruction& instruction = recipe[value];
    if (instruction.is_reduce() || instruction.is_check()) return std::nullopt;
    if (instruction.kind == Instruction::Kind::compute) cost += info(instruction.op).cost;
    if (instruction.is_load() && variation[value] == variation.back()) {
      if (++full_size_loads > 1 || !instruction.uses().empty()) return std::nullopt;
      if (!results.contains(instruction.buffer)) budget = budget_from_operand;
    }
  }
  return cost * readers <= budget ? std::optional(std::move(recipe)) : std::nullopt;
}

Nest apply_recipes(const Nest& nest, const std::map<BufferId, Recipe>& recipes) {
  Nest result{.axes = nest.axes};
  ValueCopier copier(nest, result);
  for (ValueId value = 0; value < nest.size(); ++value) {
    const auto found = nest[value].is_load() ? recipes.find(nest[value].buffer) : recipes.end();
    if (found == recipes.end()) {
      copier.copy(value);
      continue;
    }
    const Recipe& recipe = found->second;
    const Instruction& store = recipe.body.back();
    Index axes(recipe.rank());
    for (size_t dim = 0; dim < store.index.size(); ++dim) {
      axes[*store.index[dim].plain_axis()] = nest[value].index[dim];
    }
    copier.replace(value, ValueCopier(recipe, result, axes).copy(store.operands[0]));
  }
  return result;
}

}  // namespace

void prune_stores(Module& module) {
  std::vector<Nest> nests = take_nests(module);
  remove_unread_stores(module, nests);
  const std::vector<Readers> readers = find_readers(module, nests);
  std::map<BufferId, Recipe> recipes;
  for (Nest& nest : nests) {
    nest = apply_recipes(nest, recipes);
    std::map<ValueId, ValueId> kept;
    for (ValueId value = 0; value < nest.size(); ++value) {
      const Instruction& store = nest[value];
      if (!store.writes()) continue;
      const Readers& of_buffer = readers[store.buffer];
      const Buffer& buffer = module.buffers[store.buffer];
      const bool is_plain = of_buffer.writers == 1 && !buffer.is_external() &&
                            buffer.strides.empty() && !store.index.empty() &&
                            std::ranges::all_of(store.index, [](const Affine& position) {
                              return position.plain_axis().has_value();
                            });
      if (!is_plain) continue;
      auto recipe =
          of_buffer.need_memory ? std::nullopt : find_recipe(nest, value, kept, of_buffer.count);
      if (recipe) {
        recipes[store.buffer] = std::move(*recipe);
      } else {
        kept[store.operands[0]] = value;
      }
    }
  }
  remove_unread_stores(module, nests);
  put_nests(module, std::move(nests));
}

}  // namespace fg::passes
