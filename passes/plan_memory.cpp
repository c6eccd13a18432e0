#include "passes/plan_memory.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

namespace fg::passes {
namespace {

using namespace ir;

constexpr int64_t cache_line = 64;

/// A range of statements, numbered in the order in which they are written.
struct Lifetime {
  int first = none, last = none;
};

class Lifetimes {
 public:
  Lifetimes(Module& module, bool side_by_side)
      : module_(module), lifetimes_(module.buffers.size()) {
    for (Kernel& kernel : module.kernels) {
      const int first = now_;
      number(kernel.body);
      if (side_by_side) loops_.push_back({&kernel.body, {first, now_ - 1}, true});
    }
    for (const auto& [body, loop, is_shared] : loops_) {
      for_each_buffer(*body, [&](BufferId& id) { extend_over(id, loop, is_shared); });
    }
  }

  const Lifetime& operator[](BufferId id) const { return lifetimes_[id]; }

 private:
  struct LoopRange {
    Block* body;
    Lifetime range;
    bool is_shared;
  };

  void number(Block& block) {
    for (Statement& statement : block) {
      if (auto* loop = std::get_if<Loop>(&statement)) {
        const int first = now_;
        for (const LoopAxis& axis : loop->axes) mention(axis.flags);
        number(loop->body);
        for (const LoopAxis& axis : loop->axes) mention(axis.flags);
        loops_.push_back({&loop->body, {first, now_ - 1}, loop->is_shared()});
        continue;
      }
      for_each_buffer(statement, [&](BufferId& id) { mention(id); });
      ++now_;
    }
  }

  void mention(BufferId id) {
    if (id == none) return;
    if (lifetimes_[id].first == none) lifetimes_[id].first = now_;
    lifetimes_[id].last = now_;
  }

  /// A buffer lives through a whole loop, unless each trip makes and uses up its own contents.
  void extend_over(BufferId id, Lifetime loop, bool is_shared) {
    Lifetime& lifetime = lifetimes_[id];
    const bool within = lifetime.first >= loop.first && lifetime.last <= loop.last;
    if (within && (!is_shared || module_.buffers[id].space == Buffer::Space::scratch)) return;
    lifetime = {std::min(lifetime.first, loop.first), std::max(lifetime.last, loop.last)};
  }

  const Module& module_;
  std::vector<Lifetime> lifetimes_;
  std::vector<LoopRange> loops_;  // inner ones first
  int now_ = 0;
};

/// Hands out the smallest gap that fits, or else the top.
class Arena {
 public:
  int64_t take(int64_t bytes) {
    auto best = gaps_.end();
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      if (gap->second >= bytes && (best == gaps_.end() || gap->second < best->second)) best = gap;
    }
    if (best == gaps_.end()) return std::exchange(top_, top_ + bytes);
    const auto [offset, size] = *best;
    gaps_.erase(best);
    if (size > bytes) gaps_[offset + bytes] = size - bytes;
    return offset;
  }

  void give_back(int64_t offset, int64_t bytes) {
    if (const auto next = gaps_.extract(offset + bytes)) bytes += next.mapped();
    const auto after = gaps_.lower_bound(offset);
    if (after != gaps_.begin() && std::prev(after)->first + std::prev(after)->second == offset) {
      offset = std::prev(after)->first;
      bytes += gaps_.extract(offset).mapped();
    }
    if (offset + bytes == top_) {
      top_ = offset;
    } else {
      gaps_[offset] = bytes;
    }
  }

 private:
  std::map<int64_t, int64_t> gaps_;  // offset to size
  int64_t top_ = 0;
};

}  // namespace

void plan_memory(Module& module, bool side_by_side) {
  remove_unused_buffers(module);
  const Lifetimes lifetimes(module, side_by_side);
  std::vector<BufferId> order(module.buffers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](BufferId id) { return std::pair(lifetimes[id].first, id); });
  const auto size_of = [](const Buffer& buffer) { return round_up(buffer.bytes(), cache_line); };

  std::map<Buffer::Space, Arena> arenas;
  std::multimap<int, BufferId> live;  // by their last statement
  for (const BufferId id : order) {
    Buffer& buffer = module.buffers[id];
    if (buffer.is_external()) continue;
    while (!live.empty() && live.begin()->first < lifetimes[id].first) {
      const Buffer& dead = module.buffers[live.extract(live.begin()).mapped()];
      arenas[dead.space].give_back(dead.offset, size_of(dead));
    }
    buffer.offset = arenas[buffer.space].take(size_of(buffer));
    live.emplace(lifetimes[id].last, id);
  }
}

}  // namespace fg::passes
