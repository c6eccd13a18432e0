#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "ir/kernel.h"
#include "passes/ranges/intervals.h"

namespace fg::passes {

using Known = std::optional<ir::Scalar>;

/// How often the whole step mentions a buffer.
struct Mentions {
  int all = 0, writes = 0;
};

/// The conditions that select or scale other values.
std::set<ir::ValueId> conditions_of(const ir::Nest& nest);

/// One guess: that along one axis, some blocks have one condition at one value throughout. Those
/// are the dead blocks. Nothing but these nests mentions the `local` buffers.
class Assumption {
 public:
  Assumption(const std::vector<ir::Nest*>& nests, const std::vector<Mentions>& mentions,
             const std::set<ir::BufferId>& local, int seed, int axis,
             int64_t block = ir::FindSpans::block);

  /// For each nest, the axis along which it can skip the dead blocks, or none.
  std::vector<int> find_skippers(int seed, ir::ValueId condition, bool value);

  /// The nest that stores, for each block, whether it is live.
  ir::Nest flags_nest(ir::BufferId flags) const;

 private:
  IntervalBuilder intervals(int nest);
  void spread(int nest, int axis);
  bool is_aligned(int nest, const ir::Instruction& access) const;
  std::vector<Known> propagate(int id);
  bool can_skip(int id, const std::vector<Known>& known,
                const std::set<ir::BufferId>& wanted) const;
  void add_wanted(int id, const std::vector<Known>& known, std::set<ir::BufferId>& wanted) const;

  const std::vector<ir::Nest*>& nests_;
  const std::vector<Mentions>& mentions_;
  const std::set<ir::BufferId>& local_;
  int64_t block_;
  std::set<ir::BufferId> written_;
  std::vector<int> axes_;                                      // of each nest
  std::map<ir::BufferId, std::pair<int, ir::Affine>> places_;  // the axis's dimension, and origin
  std::map<ir::BufferId, Known> fills_;                        // what the dead blocks hold
  ir::Nest blocks_;
  ir::ValueId live_ = ir::none;
};

}  // namespace fg::passes
