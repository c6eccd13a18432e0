#include "passes/tile/tile.h"

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <utility>

#include "passes/tile/loops.h"
#include "passes/tile/patterns.h"
#include "passes/tile/scheduler.h"

namespace fg::passes {
namespace {

using namespace ir;

constexpr int max_group_span = 32;    // nests; keeps planning linear in the size of the step
constexpr double kernel_start = 300;  // cycles; it also stands for the time to compile one more
constexpr double tiny_kernel = 4000;  // cycles. Such kernels are not worth a call each
constexpr size_t most_tiny_statements = 8;
constexpr double clearly_parallel = 2e6;  // cycles a thread, past which fewer are not tried
constexpr double worth_more_threads = 0.75;

/// One way to make a group of the next `length` nests.
struct Offer {
  int length = 0;
  double cycles = 0;
  bool accumulate_products = false;
};

/// The cheapest way found to run a list's nests up to some point, by its last group.
struct Cut {
  double cycles = std::numeric_limits<double>::infinity();
  int first = 0;
  bool accumulate_products = false;
};

std::vector<Footprint> footprints_of(const std::vector<Nest>& nests, const Module& module,
                                     const Target& target) {
  std::vector<Footprint> all;
  all.reserve(nests.size());
  for (const Nest& nest : nests) all.push_back(footprint_of(nest, module, target));
  return all;
}

std::string why_it_ended(Group group, std::span<const Footprint> nests, bool fuse) {
  if (!fuse) return "fusion is off";
  if (group.end() == nests.size()) return "nothing follows";
  const Footprint &first = nests[group.members()[0].nest], &next = nests[group.end()];
  if (first.checks || next.checks) return "ids are checked before anything is written";
  if (next.is_collective) return "other ranks need its results";
  const size_t waiting = group.after().size();
  if (group.extend()) return "the next nest is estimated to be faster in another loop";
  if (group.after().size() == waiting) return "the next nest uses none of its results";
  return "the next nest needs whole results, not tiles";
}

class Tiler {
 public:
  Tiler(Module& module, std::span<const BufferUse> uses, const Target& target, bool fuse)
      : module_(module), target_(target), uses_(uses), scheduler_(module, target), fuse_(fuse) {}

  double estimate(const std::vector<Footprint>& nests) { return find_cuts(nests).back().cycles; }

  std::vector<Kernel> tile(const std::vector<Nest>& nests, const std::vector<Footprint>& all,
                           int depth) {
    const std::vector<Cut> cuts = find_cuts(all);
    std::vector<Group> groups;
    for (int end = static_cast<int>(nests.size()); end > 0; end = cuts[end].first) {
      Group& group = groups.emplace_back(all, cuts[end].first, cuts[end].accumulate_products);
      while (group.end() < end) group.extend();
    }

    std::vector<Kernel> kernels;
    bool last_is_tiny = false;
    const auto add = [&](const Group& group, std::string reason) {
      if (const Nest& nest = nests[group.members()[0].nest]; nest.is_collective()) {
        kernels.push_back({{Collective{nest.body.back().op, nest.body.back().buffer}},
                           "the ranks combine their parts"});
        last_is_tiny = false;
        return;
      }
      const Schedule schedule = schedule_of(group);
      Block body = form_loops(nests, group, schedule, depth);
      const bool tiny = fuse_ && schedule.cycles < tiny_kernel && !is_threaded(body);
      if (!(last_is_tiny && tiny && can_follow(kernels.back().body, body))) kernels.emplace_back();
      std::ranges::move(body, std::back_inserter(kernels.back().body));
      kernels.back().reason = std::move(reason);
      last_is_tiny = tiny;
    };
    for (const Group& group : std::views::reverse(groups)) {
      for (const int nest : group.before()) add({all, nest, false}, "the next loop needs it whole");
      add(group, why_it_ended(group, all, fuse_));
      for (const int nest : group.after())
        add({all, nest, false}, "it needs a loop's results whole");
    }
    return kernels;
  }

 private:
  /// A failed check stops the step only when its kernel ends, so no state may be written before.
  bool can_follow(const Block& first, const Block& second) const {
    bool writes_state = false;
    for_each_nest(second, [&](const Nest& nest) {
      writes_state |= std::ranges::any_of(nest.body, [&](const Instruction& instruction) {
        return instruction.writes() &&
               module_.buffers[instruction.buffer].space == Buffer::Space::state;
      });
    });
    return first.size() + second.size() <= most_tiny_statements &&
           !(writes_state && has_check(first));
  }

  const Schedule& schedule_of(const Group& group) {
    return scheduler_.best(load_of(group, uses_, target_));
  }

  double cost_of(const Group& group) { return kernel_start + schedule_of(group).cycles; }

  /// The groups that start with the first of these nests.
  std::vector<Offer> offers_from(std::span<const Footprint> nests, std::span<const double> alone) {
    std::vector<Offer> offers{{1, alone[0]}};
    if (!fuse_ || nests[0].stands_alone()) return offers;
    for (const bool accumulate_products : {false, true}) {
      Group group(nests, 0, accumulate_products);
      while (group.end() < nests.size() && !nests[group.end()].stands_alone()) {
        if (!group.extend()) continue;
        double cycles = cost_of(group);
        for (const int nest : group.before()) cycles += alone[nest];
        for (const int nest : group.after()) cycles += alone[nest];
        offers.push_back({group.end(), cycles, accumulate_products});
      }
      if (!group.turned_away_a_product()) break;
    }
    return offers;
  }

  /// Dynamic programming over where groups end. Runs of nests that recur are priced once.
  std::vector<Cut> find_cuts(std::span<const Footprint> nests) {
    const int count = static_cast<int>(nests.size());
    std::vector<double> alone(count);
    for (int nest = 0; nest < count; ++nest) alone[nest] = cost_of({nests, nest, false});
    const std::vector<int> patterns = number_patterns(nests, uses_, max_group_span);
    std::map<std::vector<int>, std::vector<Offer>> known;
    std::vector<Cut> cuts(count + 1);
    cuts[0].cycles = 0;
    for (int first = 0; first < count; ++first) {
      const int span = std::min(max_group_span, count - first);
      const auto run = patterns.begin() + first;
      std::vector<Offer>& offers = known[{run, run + span}];
      if (offers.empty())
        offers = offers_from(nests.subspan(first, span), std::span(alone).subspan(first));
      for (const auto& [length, cycles, accumulate_products] : offers) {
        Cut& cut = cuts[first + length];
        if (cuts[first].cycles + cycles < cut.cycles)
          cut = {cuts[first].cycles + cycles, first, accumulate_products};
      }
    }
    return cuts;
  }

  Block form_loops(const std::vector<Nest>& nests, const Group& group, const Schedule& schedule,
                   int depth) {
    TiledGroup tiled =
        cut_into_tiles(module_, nests, group, schedule, uses_, target_.threads, depth);
    Block trip;
    if (schedule.threading == Schedule::Threading::inside) {
      append_tiled(tiled.trip, depth + static_cast<int>(tiled.loops[0].axes.size()), trip);
    } else {
      std::ranges::move(tiled.trip, std::back_inserter(trip));
    }
    for (Loop& loop : std::views::reverse(tiled.loops)) {
      loop.body = std::exchange(trip, {});
      trip.emplace_back(std::move(loop));
    }
    Block block;
    append_tiled(tiled.fills, depth, block);
    std::ranges::move(trip, std::back_inserter(block));
    append_tiled(tiled.finishes, depth, block, /*split_reductions=*/false);
    return block;
  }

  /// Splitting the reduction that combines partial sums would only make more of them.
  void append_tiled(const std::vector<Nest>& nests, int depth, Block& block,
                    bool split_reductions = true) {
    std::vector<Footprint> footprints = footprints_of(nests, module_, target_);
    for (Footprint& footprint : footprints) {
      for (Axis& axis : footprint.axes) {
        if (axis.is_reduced() && !split_reductions) axis.kind = Axis::Kind::ordered;
      }
    }
    for (Kernel& kernel : tile(nests, footprints, depth))
      std::ranges::move(kernel.body, std::back_inserter(block));
  }

  Module& module_;
  Target target_;
  std::span<const BufferUse> uses_;
  Scheduler scheduler_;
  bool fuse_;
};

/// Doubles the threads for as long as that clearly pays.
int choose_threads(Module& module, const std::vector<Footprint>& nests,
                   std::span<const BufferUse> uses, Target target, bool fuse) {
  const int most = target.threads;
  double arithmetic = 0;
  for (const Footprint& nest : nests) arithmetic += nest.cycles;
  if (most == 1 || arithmetic > clearly_parallel * most) return most;
  int best = 1;
  double best_cycles = std::numeric_limits<double>::infinity();
  for (int threads = 1; threads < 2 * most; threads *= 2) {
    target.threads = std::min(threads, most);
    const double cycles = Tiler(module, uses, target, fuse).estimate(nests);
    if (cycles < best_cycles * worth_more_threads) {
      best = target.threads;
      best_cycles = cycles;
    }
  }
  return best;
}

}  // namespace

void tile_nests(Module& module, const Target& target, TileOptions options) {
  const std::vector<Nest> nests = take_nests(module);
  const std::vector<Footprint> footprints = footprints_of(nests, module, target);
  const std::vector<BufferUse> uses = survey_buffers(module, footprints);
  Target chosen = target;
  if (options.choose_threads) {
    chosen.threads = choose_threads(module, footprints, uses, target, options.fuse);
  }
  module.kernels = Tiler(module, uses, chosen, options.fuse).tile(nests, footprints, 0);
  const bool threaded = std::ranges::any_of(
      module.kernels, [](const Kernel& kernel) { return is_threaded(kernel.body); });
  module.threads = threaded ? chosen.threads : 1;
}

}  // namespace fg::passes
