#pragma once

#include <map>
#include <set>
#include <vector>

#include "ir/kernel.h"
#include "ir/target.h"

namespace fg::passes {

/// Vast temporaries of one shape, and all the nests that touch them. Each is a product that is far
/// larger than its factors, or follows from such element by element. Each ends in sums.
struct Family {
  struct Relative {
    std::vector<int> axes;   // its own, for each of the family's
    ir::AxisSet summed = 0;  // of the family's. If any, its reductions are written elsewhere
  };
  ir::Shape shape;
  std::set<ir::BufferId> buffers;
  std::map<int, Relative> nests;
  double expansion = 1;  // of its first product's result over the factors
};

std::vector<Family> find_families(const ir::Module& module, const std::vector<ir::Nest>& nests,
                                  const ir::Target& target);

}  // namespace fg::passes
