#pragma once

#include <vector>

#include "ir/nest.h"
#include "ir/target.h"

namespace fg::passes {

/// The layouts open to a temporary. Dimensions that no product or reduction tells apart, such as
/// batch and time, are alike. One dimension goes innermost, as a rule with its likes, so that they
/// act as one long axis. The others keep their order.
class FreeLayout {
 public:
  struct Order {
    int innermost = 0;
    bool with_its_likes = true;
  };

  explicit FreeLayout(int rank) : order{rank - 1}, kinds_(rank) {}

  /// Takes in how one nest uses the dimensions.
  void note(const ir::Nest& nest, const ir::Instruction& access,
            const std::vector<ir::AxisSet>& variation);

  bool are_alike(int a, int b) const { return kinds_[a] == kinds_[b]; }
  std::vector<Order> orders() const;
  ir::Shape strides(Order chosen, const ir::Type& type, const ir::Target& target) const;

  Order order;

 private:
  std::vector<std::vector<int>> kinds_;  // for each dimension, its role in each nest
  bool near_product_ = false;
};

}  // namespace fg::passes
