#include "passes/gpu/stream_loop.h"

#include <algorithm>
#include <utility>

#include "passes/ranges/assumption.h"
#include "passes/tile/loops.h"

namespace fg::passes {
namespace {

using namespace ir;

class StreamLoopFormer {
 public:
  StreamLoopFormer(Module& module, const Family& family, const Stream& stream)
      : module_(module), family_(family), stream_(stream) {}

  Loop form(std::map<int, Nest>& epilogues) {
    for (const Stream::Part& part : stream_.parts) {
      trip_.push_back(part.sums ? accumulate_across_tiles(module_, part.nest, 1, sums_)
                                : part.nest);
      if (part.sums) epilogues[part.origin] = sums_.finishes.back();
    }
    move_to_scratch();
    for (int axis = 0; axis < std::ssize(family_.shape); ++axis) {
      if (!(stream_.summed & axis_bit(axis))) cut_into_blocks(axis);
    }
    if (blocks_.axes.empty()) blocks_.axes.emplace_back();
    std::ranges::move(sums_.fills, std::back_inserter(blocks_.body));
    cut_into_steps();
    std::ranges::move(trip_, std::back_inserter((steps_.axes.empty() ? blocks_ : steps_).body));
    if (!steps_.axes.empty()) blocks_.body.emplace_back(std::move(steps_));
    return std::move(blocks_);
  }

 private:
  int own_axis(size_t part, int axis) const {
    return family_.nests.at(stream_.parts[part].origin).axes[axis];
  }

  void move_to_scratch() {
    for (const BufferId whole : stream_.buffers) {
      const BufferId own = module_.add({Buffer::Space::scratch, module_.buffers[whole].type});
      scratch_.insert(own);
      for (Nest& nest : trip_) {
        for (Instruction& access : nest.body) {
          if (access.buffer == whole) access.buffer = own;
        }
      }
    }
  }

  /// Makes an axis of the nest follow the newest of the loops' axes.
  void follow(Nest& nest, int own, int64_t tile) {
    follow_loop(module_, nest, own, static_cast<int>(blocks_.axes.size() + steps_.axes.size()) - 1,
                tile, [&](BufferId id) { return scratch_.contains(id); });
  }

  void cut_into_blocks(int axis) {
    const LoopAxis& cut =
        blocks_.axes.emplace_back(Extent{family_.shape[axis]}, stream_.tile[axis]);
    blocks_.threads *= static_cast<int>(cut.trips());
    auto fill = sums_.fills.begin();
    for (size_t part = 0; part < trip_.size(); ++part) {
      const int own = own_axis(part, axis);
      follow(trip_[part], own, cut.tile);
      if (!stream_.parts[part].sums) continue;
      const auto reduced = std::ranges::count_if(std::span(trip_[part].axes).first(own),
                                                 &Axis::is_reduced);  // a fill has none of those
      follow(*fill++, own - static_cast<int>(reduced), cut.tile);
    }
  }

  /// The flags of every axis are worked out before the first step, so for all steps at once.
  void cut_into_steps() {
    std::map<int, BufferId> flags;
    for (int axis = 0; axis < std::ssize(family_.shape); ++axis) {
      if ((stream_.summed & axis_bit(axis)) && stream_.tile[axis] < family_.shape[axis])
        flags[axis] = flag_live_tiles(axis);
    }
    for (const auto& [axis, live] : flags) {
      steps_.axes.push_back({{family_.shape[axis]}, stream_.tile[axis], live});
      for (size_t part = 0; part < trip_.size(); ++part)
        follow(trip_[part], own_axis(part, axis), stream_.tile[axis]);
    }
  }

  /// Looks for a condition that leaves all the nests idle in some tiles along the axis. If there is
  /// one, adds a nest that flags the other tiles, and returns its buffer.
  BufferId flag_live_tiles(int axis) {
    std::vector<Nest*> nests;
    std::vector<int> axes;
    for (Nest& nest : trip_) {
      axes.push_back(own_axis(nests.size(), axis));
      nests.push_back(&nest);
    }
    std::vector<Mentions> mentions(module_.buffers.size());
    for (const BufferId buffer : scratch_) mentions[buffer].writes = 1;
    for (int seed = 0; seed < std::ssize(nests); ++seed) {
      for (const ValueId condition : conditions_of(*nests[seed])) {
        for (const bool value : {false, true}) {
          Assumption assumption(nests, mentions, scratch_, seed, axes[seed], stream_.tile[axis]);
          if (assumption.find_skippers(seed, condition, value) != axes) continue;
          const int64_t tiles = ceil_divide(family_.shape[axis], stream_.tile[axis]);
          const BufferId flags = module_.add({Buffer::Space::scratch, {DType::boolean, {tiles}}});
          blocks_.body.emplace_back(assumption.flags_nest(flags));
          return flags;
        }
      }
    }
    return none;
  }

  Module& module_;
  const Family& family_;
  const Stream& stream_;
  TiledGroup sums_;
  std::vector<Nest> trip_;  // one for each part
  std::set<BufferId> scratch_;
  Loop blocks_{.sharing = Loop::Sharing::blocked}, steps_;
};

}  // namespace

Loop form_stream_loop(Module& module, const Family& family, const Stream& stream,
                      std::map<int, Nest>& epilogues) {
  return StreamLoopFormer(module, family, stream).form(epilogues);
}

}  // namespace fg::passes
