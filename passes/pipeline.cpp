#include "passes/pipeline.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "ir/error.h"
#include "ir/kernel_text.h"
#include "ir/kernel_verify.h"
#include "ir/lexer.h"
#include "ir/text.h"
#include "passes/autodiff.h"
#include "passes/defer_scales.h"
#include "passes/distribute/distribute.h"
#include "passes/fold_gathers.h"
#include "passes/gpu/blocks.h"
#include "passes/gpu/split_reductions.h"
#include "passes/gpu/stream.h"
#include "passes/gpu/untangle.h"
#include "passes/in_place.h"
#include "passes/layout/layout.h"
#include "passes/lower/lower.h"
#include "passes/merge.h"
#include "passes/plan_memory.h"
#include "passes/prune.h"
#include "passes/ranges/skip.h"
#include "passes/recompute.h"
#include "passes/simplify.h"
#include "passes/stack_products.h"
#include "passes/tile/tile.h"

namespace fg::passes {
namespace {

using ir::Graph;
using ir::Module;

constexpr bool always = false, with_fusion = true;
constexpr Pass::Targets on_cpu = Pass::Targets::cpu, on_gpu = Pass::Targets::gpu;

constexpr std::array all_passes{
    Pass{"stack", "joins independent products that share an operand", always,
         +[](const Graph& g, const Settings&) { return stack_products(g); }},
    Pass{"fold-gathers", "multiplies a small table before gathering from it", always,
         +[](const Graph& g, const Settings&) { return fold_gathers(g); }, on_cpu},
    Pass{"defer-scales", "scales a product instead of its larger factor", always,
         +[](const Graph& g, const Settings&) { return defer_scales(g); }},
    Pass{"autodiff", "expands each grad into ordinary ops", always,
         +[](const Graph& g, const Settings&) { return autodiff(g); }},
    Pass{"simplify", "folds constants, shares equal values and drops dead ones", always,
         +[](const Graph& g, const Settings&) { return simplify(g); }},
    Pass{"distribute", "keeps one rank's part of the step, and adds what ranks exchange", always,
         +[](const Graph& g, const Settings& s) { return distribute(g, s.partition); }},
    Pass{"recompute", "computes large products again instead of saving them", with_fusion,
         +[](const Graph& g, const Settings& s) { return recompute(g, s.target); }},
    Pass{"lower", "turns ops into nests, and views into indices", always,
         +[](const Graph& g, const Settings& s) { return lower(g, s.fuse); }},
    Pass{"merge", "fuses nests in registers", with_fusion,
         +[](Module& m, const Settings&) { merge_nests(m); }},
    Pass{"merge-scatters", "adds products straight to where their ids point", with_fusion,
         +[](Module& m, const Settings&) { merge_scatters(m); }, on_cpu},
    Pass{"prune", "drops stores that are unread or cheap to compute again", with_fusion,
         +[](Module& m, const Settings&) { prune_stores(m); }},
    Pass{"in-place", "writes states and outputs where they live", always,
         +[](Module& m, const Settings&) { compute_in_place(m); }},
    Pass{"tile", "fuses nests in the caches, and shares them among threads", always,
         +[](Module& m, const Settings& s) { tile_nests(m, s.target, {s.fuse, s.choose_threads}); },
         on_cpu},
    Pass{"skip", "skips the blocks that a mask rules out", with_fusion,
         +[](Module& m, const Settings&) { skip_masked_blocks(m); }, on_cpu},
    Pass{"layout", "chooses vector axes and the strides of buffers", always,
         +[](Module& m, const Settings& s) { choose_layouts(m, s.target); }, on_cpu},
    Pass{"untangle", "rewrites nests that would keep a GPU's blocks waiting", always,
         +[](Module& m, const Settings&) { untangle_nests(m); }, on_gpu},
    Pass{"stream", "computes vast temporaries a tile at a time, wherever they are summed",
         with_fusion, +[](Module& m, const Settings& s) { stream_temporaries(m, s.target); },
         on_gpu},
    Pass{"split", "cuts long reductions into parts for a GPU's blocks", always,
         +[](Module& m, const Settings& s) { split_reductions(m, s.target); }, on_gpu},
    Pass{"blocks", "fuses nests in a GPU's shared memory, and sorts them into launches", always,
         +[](Module& m, const Settings& s) { map_to_blocks(m, s.target, s.fuse); }, on_gpu},
    Pass{"rows", "chooses the strides of buffers on a GPU", always,
         +[](Module& m, const Settings&) { lay_out_rows(m); }, on_gpu},
    Pass{"plan-memory", "lets buffers share bytes", always,
         +[](Module& m, const Settings& s) { plan_memory(m, s.target.is_gpu()); }},
};

template <class Form>
Form& expect(Stage& stage, std::string_view pass, std::string_view where) {
  auto* form = std::get_if<Form>(&stage);
  if (!form) fail("the pass {} must come {} lower", pass, where);
  return *form;
}

}  // namespace

std::string to_string(const Stage& stage) {
  return std::visit([](const auto& form) { return ir::to_string(form); }, stage);
}

Stage parse_stage(std::string_view text) {
  if (ir::Lexer(text).peek() == "threads") return ir::parse_module(text);
  return ir::parse_graph(text);
}

bool Pass::applies(const Settings& settings) const {
  return (settings.fuse || !is_fusion) && targets != (settings.target.is_gpu() ? on_cpu : on_gpu);
}

void Pass::run(Stage& stage, const Settings& settings) const {
  std::visit(
      [&](auto apply) {
        if constexpr (std::is_invocable_v<decltype(apply), Module&, const Settings&>) {
          apply(expect<Module>(stage, name, "after"), settings);
        } else {
          stage = apply(expect<Graph>(stage, name, "before"), settings);
        }
      },
      function);
}

std::span<const Pass> pipeline() { return all_passes; }

const Pass& pass_named(std::string_view name) {
  std::vector<std::string_view> names;
  for (const Pass& pass : all_passes) {
    if (pass.name == name) return pass;
    names.push_back(pass.name);
  }
  fail("there is no pass '{}'; there are {}", name, fmt::join(names, ", "));
}

Module plan(const Graph& graph, const Settings& settings, const Observer& observer) {
  using Clock = std::chrono::steady_clock;
  Stage stage = graph;
  for (const Pass& pass : all_passes) {
    if (!pass.applies(settings)) continue;
    const Clock::time_point start = Clock::now();
    pass.run(stage, settings);
    if (observer)
      observer(pass, stage, std::chrono::duration<double>(Clock::now() - start).count());
  }
  ir::verify(std::get<Module>(stage));
  return std::get<Module>(std::move(stage));
}

}  // namespace fg::passes
