#include "passes/gpu/stream.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <utility>

#include "passes/gpu/stream_loop.h"
#include "passes/ranges/intervals.h"

namespace fg::passes {
namespace {

using namespace ir;

/// How much longer than whole temporaries the streams may take. Memory is worth time once those
/// are large both beside the cache and beside their factors.
double tolerated_slowdown(const Family& family, const Target& target) {
  constexpr double even_caches = 16, even_expansion = 8, worst = 8;
  const double caches =
      static_cast<double>(element_count(family.shape)) * sizeof(float) / target.l2;
  return std::clamp(std::min(caches / even_caches, family.expansion / even_expansion), 1.0, worst);
}

/// The part of a nest that stores the wanted buffers, and if it `sums` all that leaves the family.
Nest part_of(const Nest& nest, const Family& family, const Family::Relative& relative,
             const std::set<BufferId>& wanted, bool sums) {
  Nest part{.axes = nest.axes};
  for (Axis& axis : part.axes) {
    if (relative.summed && !sums) axis.kind = Axis::Kind::parallel;
  }
  ValueCopier copier(nest, part);
  for (ValueId value = 0; value < nest.size(); ++value) {
    const BufferId buffer = nest[value].buffer;
    if (nest[value].writes() && (family.buffers.contains(buffer) ? wanted.contains(buffer) : sums))
      copier.copy(value);
  }
  return part;
}

class StreamPlanner {
 public:
  StreamPlanner(const Module& module, const std::vector<Nest>& nests, const Family& family,
                const Target& target)
      : module_(module), nests_(nests), family_(family), target_(target) {}

  /// None if the family's temporaries had better be whole.
  std::vector<Stream> plan() const {
    std::vector<Stream> streams;
    double whole = 0, streamed = 0;
    for (const auto& [id, relative] : family_.nests) {
      whole += cycles_when_whole(nests_[id]);
      if (relative.summed && !add_sum(id, streams)) return {};
    }
    for (Stream& stream : streams) streamed += choose_tile(stream);
    if (streamed > whole * tolerated_slowdown(family_, target_)) return {};
    return streams;
  }

 private:
  double cycles_when_whole(const Nest& nest) const {
    double bytes = 0;
    for (const Instruction& access : nest.body) {
      if (family_.buffers.contains(access.buffer)) bytes += module_.buffers[access.buffer].bytes();
    }
    return NestCost(nest).alone(target_).cycles + cycles_past_cache(bytes, target_);
  }

  /// Into the first stream that it can share, or else a new one.
  bool add_sum(int id, std::vector<Stream>& streams) const {
    for (Stream& stream : streams) {
      if (stream.summed != family_.nests.at(id).summed) continue;
      std::set<int> sums{id};
      for (const Stream::Part& part : stream.parts) {
        if (part.sums) sums.insert(part.origin);
      }
      if (Stream joint = stream_of(sums); can_move(joint)) {
        stream = std::move(joint);
        return true;
      }
    }
    return can_move(streams.emplace_back(stream_of({id})));
  }

  Stream stream_of(const std::set<int>& sums) const {
    Stream stream{.summed = family_.nests.at(*sums.begin()).summed, .place = *sums.begin()};
    for (const auto& [id, relative] : std::views::reverse(family_.nests)) {
      Nest part = part_of(nests_[id], family_, relative, stream.buffers, sums.contains(id));
      if (part.body.empty()) continue;
      for (const Instruction& access : part.body) {
        if (family_.buffers.contains(access.buffer)) stream.buffers.insert(access.buffer);
      }
      stream.parts.insert(stream.parts.begin(), {id, std::move(part), sums.contains(id)});
    }
    return stream;
  }

  /// Whether the parts would load the same values at the stream's place as at their own. The
  /// epilogues of sums stay where they are.
  bool can_move(const Stream& stream) const {
    for (const auto& [origin, nest, sums] : stream.parts) {
      std::set<BufferId> written;
      for (int id = std::min(origin, stream.place); id < std::max(origin, stream.place); ++id) {
        for (const Instruction& access : nests_[id].body) {
          if (access.writes() && !family_.buffers.contains(access.buffer))
            written.insert(access.buffer);
        }
      }
      const std::vector<bool> moves = sums ? in_reductions(nest) : std::vector(nest.size(), true);
      for (ValueId value = 0; value < nest.size(); ++value) {
        if (moves[value] && nest[value].is_load() && written.contains(nest[value].buffer))
          return false;
      }
    }
    return true;
  }

  /// For each value, whether anything but the epilogue needs it.
  static std::vector<bool> in_reductions(const Nest& nest) {
    const std::vector<AxisSet> variation = nest.variation();
    std::vector<bool> needed(nest.size());
    for (ValueId value = nest.size() - 1; value >= 0; --value) {
      if (nest[value].is_reduce() || (variation[value] & nest.reduced_axes())) needed[value] = true;
      if (!needed[value]) continue;
      for (const ValueId use : nest[value].uses()) needed[use] = true;
    }
    return needed;
  }

  /// Returns the cycles that it takes with the best tile.
  double choose_tile(Stream& stream) const {
    int64_t point_bytes = 0;
    for (const BufferId id : stream.buffers) point_bytes += size_of(module_.buffers[id].type.dtype);
    std::vector<NestCost> costs;
    costs.reserve(stream.parts.size());
    for (const Stream::Part& part : stream.parts) costs.emplace_back(part.nest);
    double least = std::numeric_limits<double>::infinity();
    const AxisSet kept = (axis_bit(static_cast<int>(family_.shape.size())) - 1) & ~stream.summed;
    for_smaller_tiles(family_.shape, kept, [&](const TileShape& results) {
      for_smaller_tiles(results, stream.summed, [&](const TileShape& tile) {
        if (element_count(tile) * point_bytes > target_.l1) return;
        const double cycles = cycles_of(stream, costs, tile);
        if (cycles >= least) return;
        least = cycles;
        stream.tile = tile;
      });
    });
    return least;
  }

  double cycles_of(const Stream& stream, const std::vector<NestCost>& costs,
                   const TileShape& tile) const {
    double blocks = 1, steps = 1;
    for (int axis = 0; axis < std::ssize(tile); ++axis) {
      (stream.summed & axis_bit(axis) ? steps : blocks) *=
          ceil_divide(family_.shape[axis], tile[axis]);
    }
    const auto has_mask = [](const Stream::Part& part) { return compared_axes(part.nest) != 0; };
    if (std::ranges::any_of(stream.parts, has_mask)) steps = (steps + 1) / 2;  // as in a triangle
    BlockCost step;
    for (size_t part = 0; part < costs.size(); ++part) {
      TileShape own = costs[part].whole();
      const std::vector<int>& axes = family_.nests.at(stream.parts[part].origin).axes;
      for (size_t axis = 0; axis < axes.size(); ++axis) own[axes[axis]] = tile[axis];
      step += costs[part].of(own, [&](BufferId id) { return stream.buffers.contains(id); });
    }
    return BlockCost{steps * step.busy, steps * step.waiting}.cycles(blocks, target_);
  }

  const Module& module_;
  const std::vector<Nest>& nests_;
  const Family& family_;
  const Target& target_;
};

}  // namespace

void stream_temporaries(Module& module, const Target& target) {
  const std::vector<Nest> nests = take_nests(module);
  std::map<int, Loop> loops;
  std::map<int, Nest> remains;  // of the families' nests: an epilogue, or nothing
  for (const Family& family : find_families(module, nests, target)) {
    const std::vector<Stream> streams = StreamPlanner(module, nests, family, target).plan();
    if (streams.empty()) continue;
    for (const auto& [id, relative] : family.nests) remains[id] = {};
    for (const Stream& stream : streams)
      loops[stream.place] = form_stream_loop(module, family, stream, remains);
  }
  for (int id = 0; id < std::ssize(nests); ++id) {
    if (loops.contains(id)) {
      module.threads = std::max(module.threads, loops[id].threads);
      module.kernels.push_back({{std::move(loops[id])}});
    }
    const Nest& nest = remains.contains(id) ? remains[id] : nests[id];
    if (!nest.body.empty()) module.kernels.push_back({{nest}});
  }
  remove_unused_buffers(module);
}

}  // namespace fg::passes
