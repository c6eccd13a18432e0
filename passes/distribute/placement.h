#pragma once

#include <vector>

#include "passes/distribute/seeds.h"

namespace fg::passes {

/// Spreads the split axis forward from its seeds. Every decision rests on the whole graph alone,
/// so all ranks make the same ones.
class Placements {
 public:
  Placements(const ir::Graph& graph, Seeds seeds, ir::Parallel parallel);

  const Placement& operator[](ir::NodeId id) const { return placements_[id]; }
  /// Whether each rank can cheaply compute all of a split tensor, as it can ids and masks.
  bool is_repeatable(ir::NodeId id) const { return chain_[id] <= longest_chain; }
  /// Whether each rank stores only its own rows of this state.
  bool is_kept_split(ir::NodeId id) const;

 private:
  static constexpr int longest_chain = 64;

  void place_all();
  Placement place(ir::NodeId id) const;
  bool stays_a_sum(const ir::Node& node) const;
  int chain_to(ir::NodeId id) const;

  const ir::Graph& graph_;
  Seeds seeds_;
  SplitRules rules_;
  std::vector<int> uses_;
  std::vector<Placement> placements_;
  std::vector<int> chain_;  // the ops that it takes to make a tensor whole with no message
};

}  // namespace fg::passes
