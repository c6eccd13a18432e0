#include "passes/merge.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "ir/error.h"

namespace fg::passes {
namespace {

using namespace ir;

constexpr int max_merged_instructions = 256;

bool stands_alone(const Nest& nest) { return nest.scatters() || nest.is_collective(); }

/// Gives each axis of the loading nest as the axis of the storing nest that indexes alike.
std::optional<Index> match_axes(const Nest& consumer, const Instruction& load, const Nest& producer,
                                const Instruction& store) {
  Index axes(consumer.rank());
  for (size_t dim = 0; dim < load.index.size(); ++dim) {
    const auto& stored = store.index[dim].terms;
    for (const auto& [variable, coefficient] : load.index[dim].terms) {
      const auto alike = std::ranges::find(stored, coefficient, &Term::coefficient);
      if (alike == stored.end() || variable.kind != Variable::Kind::axis ||
          consumer.axes[variable.id].extent != producer.axes[alike->variable.id].extent) {
        return std::nullopt;
      }
      axes[variable.id] = alike->variable;
    }
  }
  if (std::ranges::count(axes, Affine()) > 0) return std::nullopt;
  return axes;
}

/// The nest that does the work of both, if there is one.
std::optional<Nest> join(const Nest& producer, const Nest& consumer) {
  const auto store_of = [&](const Instruction& load) {
    return std::ranges::find_if(producer.body, [&](const Instruction& store) {
      return load.is_load() && store.writes() && store.buffer == load.buffer;
    });
  };
  const auto is_fed = [&](const Instruction& load) {
    return store_of(load) != producer.body.end();
  };
  const auto first = std::ranges::find_if(consumer.body, is_fed);
  if (first == consumer.body.end() && consumer.rank() > 0) return std::nullopt;
  const std::optional<Index> axes = first == consumer.body.end()
                                        ? Index()  // two scalar nests
                                        : match_axes(consumer, *first, producer, *store_of(*first));
  if (!axes) return std::nullopt;

  AxisSet covered = 0, reduced = 0;
  for (int axis = 0; axis < consumer.rank(); ++axis) {
    const AxisSet bit = axis_bit(*(*axes)[axis].plain_axis());
    covered |= bit;
    if (consumer.axes[axis].is_reduced()) reduced |= bit;
  }
  const AxisSet own = producer.reduced_axes();
  const bool at_every_point =
      covered == producer.all_axes() && (!own || !reduced || own == reduced);
  const bool as_epilogue = covered == producer.kept_axes() && !reduced;
  if (!at_every_point && !as_epilogue) return std::nullopt;

  Nest merged = producer;
  for (int axis = 0; axis < merged.rank(); ++axis) {
    if (reduced & axis_bit(axis)) merged.axes[axis].kind = Axis::Kind::reduced;
  }
  for (int axis = 0; axis < consumer.rank(); ++axis) {
    if (consumer.axes[axis].kind == Axis::Kind::ordered)
      merged.axes[*(*axes)[axis].plain_axis()].kind = Axis::Kind::ordered;
  }
  const std::vector<AxisSet> variation = producer.variation();
  ValueCopier copier(consumer, merged, *axes);
  for (ValueId value = 0; value < consumer.size(); ++value) {
    if (!is_fed(consumer[value])) {
      copier.copy(value);
      continue;
    }
    const Index index = copier.copy(consumer[value].index);
    const auto store = std::ranges::find_if(producer.body, [&](const Instruction& candidate) {
      return candidate.kind == Instruction::Kind::store &&
             candidate.buffer == consumer[value].buffer && candidate.index == index;
    });
    // The store must be taken as often as the load: a reduction's result is not ready earlier.
    if (store == producer.body.end() || variation[store - producer.body.begin()] != covered) {
      return std::nullopt;
    }
    copier.replace(value, store->operands[0]);
  }
  return merged;
}

/// Whether each id of a scatter places a whole product, so that their order leaves the product's
/// own loops free.
bool scatters_whole_products(const Nest& nest) {
  const std::vector<AxisSet> variation = nest.variation();
  const AxisSet ordered = nest.axes_of(Axis::Kind::ordered);
  return std::ranges::all_of(nest[nest.contraction()].operands, [&](ValueId factor) {
    return (variation[factor] & ordered) == ordered;
  });
}

}  // namespace

void merge_nests(Module& module) {
  std::vector<Nest> nests;
  std::vector<int> last_writer(module.buffers.size(), none);
  int last_collective = none;
  for (Nest& nest : take_nests(module)) {
    if (std::ranges::count_if(nest.body, &Instruction::writes) != 1 || !nest.body.back().writes()) {
      fail("merge takes nests as lower makes them: each ends with its only write");
    }
    int host = none;
    for (const Instruction& instruction : nest.body) {
      if (instruction.is_load()) host = std::max(host, last_writer[instruction.buffer]);
    }
    if (nest.rank() == 0 && !nests.empty() && nests.back().rank() == 0 &&
        (host == none || nests[host].rank() == 0)) {
      host = static_cast<int>(nests.size()) - 1;
    }
    // Ranks that stopped at a bad id on different sides of a collective would never meet.
    if (nest.has_check() && host < last_collective) host = none;
    if (nest.is_collective()) last_collective = static_cast<int>(nests.size());
    const BufferId result = nest.body.back().buffer;
    std::optional<Nest> merged;
    if (host != none && nest.contraction() == none && !module.buffers[result].is_external() &&
        !stands_alone(nest) && !stands_alone(nests[host]) &&
        nests[host].size() + nest.size() <= max_merged_instructions) {
      merged = join(nests[host], nest);
    }
    if (merged) {
      nests[host] = std::move(*merged);
    } else {
      host = static_cast<int>(nests.size());
      nests.push_back(std::move(nest));
    }
    last_writer[result] = std::max(last_writer[result], host);
  }
  put_nests(module, std::move(nests));
}

void merge_scatters(Module& module) {
  std::vector<Nest> nests = take_nests(module);
  std::vector<int> last_touch(module.buffers.size(), none);
  // The product moves down to the scatter, whose base is ready only there.
  const auto can_move = [&](int source, BufferId table) {
    const Nest& product = nests[source];
    return product.contraction() != none && !product.scatters() && !product.has_check() &&
           std::ranges::all_of(product.body, [&](const Instruction& write) {
             return !write.writes() ||
                    (write.buffer != table && last_touch[write.buffer] == source);
           });
  };
  for (int position = 0; position < nests.size(); ++position) {
    Nest& nest = nests[position];
    for (ValueId value = 0; nest.scatters() && nest.contraction() == none && value < nest.size();
         ++value) {
      const int source = nest[value].is_load() ? last_touch[nest[value].buffer] : none;
      if (source == none || !can_move(source, nest.body.back().buffer)) continue;
      std::optional<Nest> merged = join(nests[source], nest);
      if (!merged || !scatters_whole_products(*merged)) continue;
      nest = std::move(*merged);
      nests[source] = {};
    }
    for (const Instruction& access : nest.body) {
      if (access.buffer != none) last_touch[access.buffer] = position;
    }
  }
  put_nests(module, std::move(nests));
}

}  // namespace fg::passes
