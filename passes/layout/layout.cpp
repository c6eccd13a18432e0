#include "passes/layout/layout.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "passes/layout/free_layout.h"
#include "passes/layout/lane_cost.h"

namespace fg::passes {
namespace {

using namespace ir;

constexpr int sweeps = 2;
constexpr size_t most_users_to_reorder = 64;  // keeps a sweep linear
// Shares of the cycles before. The costs are rough, so a move that breaks ranks with its neighbours
// has to win clearly.
constexpr double worth_a_change = 0.98, worth_going_alone = 0.8;

/// The axis that takes the smallest steps along a position, or none.
int finest_axis(const Nest& nest, const Affine& position) {
  const Term* finest = nullptr;
  for (const Term& term : position.terms) {
    if (term.variable.kind == Variable::Kind::axis && nest.axes[term.variable.id].extent.size > 1 &&
        (!finest || term.coefficient < finest->coefficient)) {
      finest = &term;
    }
  }
  return finest ? finest->variable.id : none;
}

/// A local search. Each move gives one nest another axis, and carries that axis to every nest that
/// shares a buffer with it element by element. It stops at the factors of contractions, which are
/// packed anyway. A second kind of move reorders one buffer, and lets its users adapt.
class LayoutSearch {
 public:
  LayoutSearch(Module& module, const Target& target)
      : module_(module), target_(target), users_(module.buffers.size()) {
    for (BufferId id = 0; id < module.buffers.size(); ++id) {
      const Buffer& buffer = module.buffers[id];
      const int rank = static_cast<int>(buffer.type.shape.size());
      if (!buffer.strides.empty() || rank == 0) continue;
      free_.emplace(id, FreeLayout(rank));
    }
    for (Kernel& kernel : module.kernels) collect(kernel.body, 1);
    for (const auto& [id, buffer] : free_) set_order(id, buffer.order);
  }

  void run() {
    for (Site& site : sites_) site.cycles = choose_lanes(site);
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      tried_.clear();
      for (int site = 0; site < sites_.size(); ++site) {
        for (const int axis : candidates(*sites_[site].nest)) {
          if (!tried_.contains({site, axis})) try_move(site, axis);
        }
      }
    }
    for (const auto& [id, layout] : free_) try_orders(id);
  }

 private:
  struct Site {
    Nest* nest;
    LaneCost cost;
    double trips;
    double cycles = 0;
  };

  /// What a move changed, with the old values.
  struct Undo {
    std::map<int, int> lanes;
    std::map<BufferId, FreeLayout::Order> orders;
  };

  void collect(Block& block, double trips) {
    for (Statement& statement : block) {
      if (auto* loop = std::get_if<Loop>(&statement)) {
        double inner = trips;
        for (const LoopAxis& axis : loop->axes) inner *= axis.trips();
        collect(loop->body, inner);
      }
      auto* nest = std::get_if<Nest>(&statement);
      if (!nest) continue;
      const std::vector<AxisSet> variation = nest->variation();
      for (const Instruction& access : nest->body) {
        if (!free_.contains(access.buffer)) continue;
        free_.at(access.buffer).note(*nest, access, variation);
        users_[access.buffer].insert(static_cast<int>(sites_.size()));
      }
      sites_.push_back({nest, LaneCost(*nest), trips});
    }
  }

  static std::vector<int> candidates(const Nest& nest) {
    std::vector<int> axes;
    for (int axis = 0; axis < nest.rank(); ++axis) {
      if (nest.axes[axis].kind != Axis::Kind::ordered && nest.axes[axis].extent.size > 1) {
        axes.push_back(axis);
      }
    }
    return axes;
  }

  double cycles_of(const Site& site, int axis) const {
    return axis == none ? 0 : site.trips * site.cost.cycles(axis, module_.buffers, target_);
  }

  /// Gives a nest the axis that suits its buffers as they are, and returns its cycles.
  double choose_lanes(const Site& site) const {
    double chosen = cycles_of(site, site.nest->lanes), to_beat = chosen * worth_going_alone;
    for (const int axis : candidates(*site.nest)) {
      const double cycles = cycles_of(site, axis);
      if (site.nest->lanes != none && cycles > to_beat) continue;
      site.nest->lanes = axis;
      chosen = to_beat = cycles;
    }
    return chosen;
  }

  void set_order(BufferId id, FreeLayout::Order order) {
    free_.at(id).order = order;
    module_.buffers[id].strides = free_.at(id).strides(order, module_.buffers[id].type, target_);
  }

  void try_move(int seed, int axis) {
    Undo undo;
    std::vector<std::pair<int, int>> pending{{seed, axis}};
    while (!pending.empty()) {
      const auto [site, lanes] = pending.back();
      pending.pop_back();
      Nest& nest = *sites_[site].nest;
      if (nest.axes[lanes].kind == Axis::Kind::ordered || undo.lanes.contains(site)) continue;
      undo.lanes[site] = std::exchange(nest.lanes, lanes);
      tried_.emplace(site, lanes);
      for (ValueId value = 0; value < nest.size(); ++value) {
        if (free_.contains(nest[value].buffer) && !nest.is_factor(value)) {
          turn_buffer(nest, nest[value], undo, pending);
        }
      }
    }
    keep_if_better(undo, worth_a_change);
  }

  /// Each other order of one buffer's dimensions.
  void try_orders(BufferId id) {
    if (users_[id].size() > most_users_to_reorder) return;
    std::set<Shape> seen{module_.buffers[id].strides};
    for (const FreeLayout::Order order : free_.at(id).orders()) {
      if (!seen.insert(free_.at(id).strides(order, module_.buffers[id].type, target_)).second)
        continue;
      const Undo undo{.orders = {{id, free_.at(id).order}}};
      set_order(id, order);
      keep_if_better(undo, worth_going_alone);
    }
  }

  /// The nests that a move has touched choose their lanes anew, before it is judged.
  void keep_if_better(Undo undo, double share) {
    for (const auto& [buffer, order] : undo.orders) {
      for (const int site : users_[buffer]) undo.lanes.try_emplace(site, sites_[site].nest->lanes);
    }
    std::map<int, double> changed;
    double before = 0, after = 0;
    for (const auto& [site, lanes] : undo.lanes) {
      before += sites_[site].cycles;
      after += changed[site] = choose_lanes(sites_[site]);
    }
    if (after < before * share) {
      for (const auto& [site, cycles] : changed) sites_[site].cycles = cycles;
      return;
    }
    for (const auto& [site, lanes] : undo.lanes) sites_[site].nest->lanes = lanes;
    for (const auto& [buffer, order] : undo.orders) set_order(buffer, order);
  }

  /// Makes a buffer contiguous along the nest's lanes, and asks its other users to follow.
  void turn_buffer(const Nest& nest, const Instruction& access, Undo& undo,
                   std::vector<std::pair<int, int>>& pending) {
    const auto place = std::ranges::find(access.index, nest.lanes, [&](const Affine& position) {
      return finest_axis(nest, position);
    });
    if (place == access.index.end()) return;
    const int dim = static_cast<int>(place - access.index.begin());
    const FreeLayout& buffer = free_.at(access.buffer);
    if (buffer.are_alike(dim, buffer.order.innermost) ||
        !undo.orders.try_emplace(access.buffer, buffer.order).second) {
      return;
    }
    set_order(access.buffer, {dim});
    for (const int site : users_[access.buffer]) {
      const Nest& other = *sites_[site].nest;
      for (ValueId value = 0; value < other.size(); ++value) {
        if (other[value].buffer != access.buffer || other.is_factor(value)) continue;
        const int axis = finest_axis(other, other[value].index[dim]);
        if (axis != none) pending.emplace_back(site, axis);
      }
    }
  }

  Module& module_;
  const Target& target_;
  std::vector<Site> sites_;
  std::map<BufferId, FreeLayout> free_;
  std::vector<std::set<int>> users_;
  std::set<std::pair<int, int>> tried_;  // sites and axes; keeps a sweep linear
};

}  // namespace

void choose_layouts(Module& module, const Target& target) { LayoutSearch(module, target).run(); }

}  // namespace fg::passes
