#include "passes/gpu/blocks.h"

#include <algorithm>
#include <map>

#include "passes/gpu/launches.h"
#include "passes/gpu/verdicts.h"
#include "passes/tile/loops.h"

namespace fg::passes {
namespace {

using namespace ir;

class BlockMapper {
 public:
  BlockMapper(Module& module, const Block& statements, const Target& target)
      : module_(module), statements_(statements), target_(target), counts_(module.buffers.size()) {
    for_each_nest(statements, [&](const Nest& nest) {
      for (const Instruction& access : nest.body) {
        if (access.buffer != none)
          ++(access.writes() ? counts_[access.buffer].writes : counts_[access.buffer].loads);
      }
    });
  }

  Loop form_loop(const Task& task) {
    if (const auto* formed = std::get_if<Loop>(&statements_[task.nests[0]])) return *formed;
    std::vector<Nest> trip;
    trip.reserve(task.nests.size());
    for (const int nest : task.nests) trip.push_back(std::get<Nest>(statements_[nest]));
    keep_in_scratch(task, trip);
    const auto is_scratch = [&](BufferId id) {
      return module_.buffers[id].space == Buffer::Space::scratch;
    };
    Loop loop{.sharing = Loop::Sharing::blocked};
    for (const auto& [axis, own] : task.axes) {
      for (size_t i = 0; i < trip.size(); ++i)
        follow_loop(module_, trip[i], own[i], static_cast<int>(loop.axes.size()), axis.tile,
                    is_scratch);
      loop.axes.push_back(axis);
      loop.threads *= static_cast<int>(axis.trips());
    }
    if (loop.axes.empty()) loop.axes.emplace_back();
    if (const AxisSet ordered = trip[0].axes_of(Axis::Kind::ordered);
        trip.size() == 1 && trip[0].points(ordered) > 1) {
      loop.threads = static_cast<int>(std::clamp<int64_t>(
          trip[0].points(trip[0].all_axes()) / block_threads, 1, target_.threads));
    }
    std::ranges::move(trip, std::back_inserter(loop.body));
    return loop;
  }

 private:
  struct Counts {
    int loads = 0, writes = 0;
  };

  /// What a nest stores and later ones of its task load, those load from scratch while there is
  /// room. The store to the buffer itself stays only if another task needs it.
  void keep_in_scratch(const Task& task, std::vector<Nest>& trip) {
    std::vector<int64_t> taken(trip.size());  // bytes, while each nest runs
    for (size_t writer = 0; writer < trip.size(); ++writer) {
      for (ValueId value = 0, end = trip[writer].size(); value < end; ++value) {
        Instruction store = trip[writer][value];
        if (store.kind != Instruction::Kind::store || counts_[store.buffer].writes != 1 ||
            !module_.buffers[store.buffer].strides.empty()) {
          continue;
        }
        std::vector<Instruction*> loads;
        size_t last = writer;
        for (size_t reader = writer + 1; reader < trip.size(); ++reader) {
          for (Instruction& load : trip[reader].body) {
            if (load.buffer != store.buffer) continue;
            loads.push_back(&load);
            last = reader;
          }
        }
        const int64_t bytes = tile_bytes(task, writer, store);
        const auto during = std::span(taken).subspan(writer, last - writer + 1);
        if (loads.empty() || std::ranges::max(during) + bytes > target_.l1) continue;
        for (int64_t& total : during) total += bytes;
        const bool is_private = !module_.buffers[store.buffer].is_external() &&
                                std::ssize(loads) == counts_[store.buffer].loads;
        store.buffer = module_.add({Buffer::Space::scratch, module_.buffers[store.buffer].type});
        for (Instruction* load : loads) load->buffer = store.buffer;
        (is_private ? trip[writer].body[value] : trip[writer].body.emplace_back()) = store;
      }
    }
  }

  int64_t tile_bytes(const Task& task, size_t member, const Instruction& store) const {
    Type type = module_.buffers[store.buffer].type;
    for (const auto& [axis, own] : task.axes) {
      for (size_t dim = 0; dim < store.index.size(); ++dim) {
        if (store.index[dim].plain_axis() == own[member]) type.shape[dim] = axis.tile;
      }
    }
    return type.bytes();
  }

  Module& module_;
  const Block& statements_;
  const Target& target_;
  std::vector<Counts> counts_;
};

}  // namespace

void map_to_blocks(Module& module, const Target& target, bool fuse) {
  const Block statements = take_statements(module);
  const std::vector<Footprint> footprints = footprints_with_verdicts(module, statements, target);
  const std::vector<Task> tasks = choose_tasks(statements, footprints, target, fuse);
  std::vector<std::vector<const Task*>> launches;
  if (fuse) {
    launches = sort_into_launches(module, tasks, footprints);
  } else {
    for (const Task& task : tasks) launches.push_back({&task});
  }
  BlockMapper mapper(module, statements, target);
  for (const std::vector<const Task*>& launch : launches) {
    Kernel& kernel = module.kernels.emplace_back();
    kernel.reason = !fuse                         ? "fusion is off"
                    : &launch == &launches.back() ? "nothing follows"
                                                  : "what follows needs other blocks' results";
    for (const Task* task : launch) {
      Loop loop = mapper.form_loop(*task);
      module.threads = std::max(module.threads, loop.threads);
      kernel.body.emplace_back(std::move(loop));
    }
  }
}

void lay_out_rows(Module& module) {
  constexpr int64_t vector = 4, shortest_padded_row = 16;
  for (Buffer& buffer : module.buffers) {
    if (!buffer.strides.empty()) continue;
    Shape padded = buffer.type.shape;
    if (!padded.empty() && padded.back() >= shortest_padded_row)
      padded.back() = round_up(padded.back(), vector);
    buffer.strides = row_major_strides(padded);
  }
}

}  // namespace fg::passes
