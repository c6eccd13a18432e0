// The cost model: arithmetic over the peak rate, bytes over the bandwidth of the cache that holds
// them, and barriers. All in cycles on the slowest thread.
#pragma once

#include <array>

#include "passes/tile/load.h"

namespace fg::passes {

/// How a group runs.
struct Schedule {
  enum class Threading : uint8_t {
    off,     // all on thread 0
    trips,   // threads take trips of the `shared` axes, each with scratch of its own
    inside,  // trips are taken in order, and the threads share out each one's nests
  };
  std::array<int64_t, max_group_axes> tiles{};
  ir::AxisSet tiled = 0;
  ir::AxisSet shared = 0;
  Threading threading = Threading::off;
  bool uneven = false;  // masks make some trips cheaper than others
  double cycles = 0;
};

class CostModel {
 public:
  CostModel(const ir::Module& module, ir::Target target);

  double cycles(const Load& load, const Schedule& schedule) const;

 private:
  class Split;

  double moving(const Load& load, const Split& split) const;
  double accumulating(const Traffic& traffic, const Split& split, double between_trips) const;
  double surcharge_a_byte(double bytes) const;
  double cycles_a_byte(double working_set) const;

  ir::Target target_;
  double between_groups_, between_steps_;  // cycles a byte
};

}  // namespace fg::passes
