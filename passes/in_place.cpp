#include "passes/in_place.h"

#include <algorithm>
#include <set>
#include <utility>

namespace fg::passes {
namespace {

using namespace ir;

/// The positions of the nests that touch a buffer, and of those among them that write it.
struct Accesses {
  std::set<int> all, writes;
};

bool is_whole_copy(const Module& module, const Nest& nest) {
  if (nest.size() != 2 || !nest[0].is_load() || nest[1].kind != Instruction::Kind::store) {
    return false;
  }
  const Type& type = module.buffers[nest[0].buffer].type;
  return nest[0].index == nest[1].index && type == module.buffers[nest[1].buffer].type &&
         nest.points(nest.all_axes()) == type.elements();
}

/// Whether the nest touches `old` only to read the very element whose `next` value it writes.
bool reads_only_what_it_replaces(const Nest& nest, BufferId old, BufferId next) {
  const auto agree = [&](const Instruction& read) {
    return std::ranges::all_of(nest.body, [&](const Instruction& write) {
      return write.buffer != next || (read.is_load() && read.index == write.index);
    });
  };
  return std::ranges::all_of(
      nest.body, [&](const Instruction& read) { return read.buffer != old || agree(read); });
}

}  // namespace

void compute_in_place(Module& module) {
  std::vector<Nest> nests = take_nests(module);
  std::vector<Accesses> accesses(module.buffers.size());
  int last_check = none;
  for (int position = 0; position < nests.size(); ++position) {
    for (const Instruction& instruction : nests[position].body) {
      if (instruction.is_check()) last_check = position;
      if (instruction.buffer != none) accesses[instruction.buffer].all.insert(position);
      if (instruction.writes()) accesses[instruction.buffer].writes.insert(position);
    }
  }

  const auto can_share = [&](BufferId from, BufferId to, int copy) {
    if (module.buffers[from].is_external()) return false;
    const int first = *accesses[from].writes.begin();
    const bool changes_later = *accesses[to].writes.rbegin() > copy;
    return *accesses[to].all.upper_bound(first) == copy &&
           reads_only_what_it_replaces(nests[first], to, from) &&
           !(changes_later && *accesses[from].all.rbegin() > copy) &&
           (module.buffers[to].space != Buffer::Space::state || first > last_check);
  };

  // Backwards, so that a chain of scatters ends up in the state that it was taken from.
  for (int copy = static_cast<int>(nests.size()) - 1; copy >= 0; --copy) {
    if (!is_whole_copy(module, nests[copy])) continue;
    const BufferId from = nests[copy][0].buffer, to = nests[copy][1].buffer;
    if (from != to && !can_share(from, to, copy)) continue;
    nests[copy] = {};
    if (from != to) {
      for (const int position : accesses[from].all) {
        for (Instruction& instruction : nests[position].body) {
          if (instruction.buffer == from) instruction.buffer = to;
        }
      }
      accesses[to].all.merge(accesses[from].all);
      accesses[to].writes.merge(accesses[from].writes);
      if (module.buffers[to].strides.empty())
        module.buffers[to].strides = module.buffers[from].strides;
    }
    accesses[to].all.erase(copy);
    accesses[to].writes.erase(copy);
  }
  put_nests(module, std::move(nests));
}

}  // namespace fg::passes
