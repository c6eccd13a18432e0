#pragma once

#include <vector>

#include "ir/nest.h"
#include "ir/target.h"

namespace fg::passes {

/// The layouts open to a temporary. Dimensions that no product or reduction tells apart, such as
/// batch and time, are alike. One set of them goes innermost, where it acts as one long axis, and
/// the others keep their order.
class FreeLayout {
 public:
  explicit FreeLayout(int rank) : innermost(rank - 1), kinds_(rank) {}

  /// Takes in how one nest uses the dimensions.
  void note(const ir::Nest& nest, const ir::Instruction& access,
            const std::vector<ir::AxisSet>& variation);

  bool are_alike(int a, int b) const { return kinds_[a] == kinds_[b]; }
  ir::Shape strides(const ir::Type& type, const ir::Target& target) const;

  int innermost;  // with those that are like it

 private:
  std::vector<std::vector<int>> kinds_;  // for each dimension, its role in each nest
  bool near_product_ = false;
};

}  // namespace fg::passes
