#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "ir/graph.h"
#include "ir/kernel.h"
#include "ir/partition.h"
#include "ir/target.h"

namespace fg::passes {

/// A step at any stage: a graph until `lower`, and kernels from then on.
using Stage = std::variant<ir::Graph, ir::Module>;

std::string to_string(const Stage& stage);
/// Either text form.
Stage parse_stage(std::string_view text);

struct Settings {
  ir::Target target;
  bool fuse = true;
  bool choose_threads = true;  // otherwise the plan is for all of the target's threads
  ir::Partition partition;
};

struct Pass {
  std::string_view name;
  std::string_view summary;
  bool is_fusion;  // left out with fusion off
  std::variant<ir::Graph (*)(const ir::Graph&, const Settings&),
               ir::Module (*)(const ir::Graph&, const Settings&),
               void (*)(ir::Module&, const Settings&)>
      function;
  enum class Targets : uint8_t { all, cpu, gpu };
  Targets targets = Targets::all;

  /// Whether `plan` takes it.
  bool applies(const Settings& settings) const;

  /// Fails if the step is at a stage that the pass does not take.
  void run(Stage& stage, const Settings& settings) const;
};

/// Every pass, in order.
std::span<const Pass> pipeline();

/// Fails with the list of names if there is no such pass.
const Pass& pass_named(std::string_view name);

/// Told of each pass's result and of the seconds that it took.
using Observer = std::function<void(const Pass&, const Stage&, double)>;

/// Runs the whole pipeline on a traced graph.
ir::Module plan(const ir::Graph& graph, const Settings& settings, const Observer& observer = {});

}  // namespace fg::passes
