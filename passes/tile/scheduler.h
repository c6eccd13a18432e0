#pragma once

#include <map>

#include "passes/tile/cost.h"

namespace fg::passes {

/// Finds the tile sizes and the threading that the cost model likes best, once for each load.
class Scheduler {
 public:
  Scheduler(const ir::Module& module, const ir::Target& target)
      : model_(module, target), target_(target) {}

  const Schedule& best(Load load);

 private:
  Schedule search(const Load& load) const;
  std::vector<Schedule> finer_than(const Load& load, const Schedule& schedule) const;
  Schedule with_best_threading(const Load& load, Schedule schedule) const;

  CostModel model_;
  ir::Target target_;
  std::map<Load, Schedule> known_;
};

}  // namespace fg::passes
