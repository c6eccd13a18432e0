// The commands that show the compiler at work: bench, inspect and opt.
#include <ranges>

#include "cli/command.h"
#include "frontend/backend.h"
#include "frontend/compare.h"
#include "frontend/inspect.h"
#include "frontend/timing.h"
#include "ir/error.h"
#include "ir/kernel_verify.h"
#include "ir/verify.h"
#include "training/recipe.h"
#include "training/text/read.h"

namespace fg::cli {
namespace {

Argument optional_data() {
  return {"DATA", "The file to take batches from; without it they are random",
          Argument::Count::optional};
}

Option random_vocabulary() {
  return option::size("vocabulary", "The number of tokens, when there is no DATA");
}

Program compile_step(const Invocation& in, bool fusion) {
  CompileOptions options = training::compile_options(in.given);
  options.fusion = fusion;
  return compile(training::training_step(*in.model, in.given), options);
}

int bench(const Invocation& in) {
  const double seconds = in.settings.real("seconds");
  Program fused = compile_step(in, true), unfused = compile_step(in, false);
  List kernels;
  std::string table = "kernel         µs   GFLOP/s   scratch  ops\n";
  for (const auto& [kernel, time] :
       time_kernels(training::compile_options(in.given).fusion ? fused : unfused, seconds)) {
    const double rate = kernel.flops / time / 1e9;
    table += fmt::format("{:>6} {:>10.2f} {:>9.1f} {:>9}  {}\n", kernels.size(), 1e6 * time, rate,
                         kernel.scratch_bytes, kernel.op_list());
    kernels.emplace_back(Record{{"ops", kernel.op_list()},
                                {"seconds", time},
                                {"gflops", rate},
                                {"scratch_bytes", kernel.scratch_bytes}});
  }
  const double fused_step = time_step(fused, seconds), unfused_step = time_step(unfused, seconds);
  const double ratio = unfused_step / fused_step;
  in.print(
      {{"fused_seconds", fused_step},
       {"unfused_seconds", unfused_step},
       {"ratio", ratio},
       {"kernels", kernels}},
      table + fmt::format(
                  "\nfused   {:10.2f} µs a step\nunfused {:10.2f} µs a step\nratio   {:10.2f}\n",
                  1e6 * fused_step, 1e6 * unfused_step, ratio));
  return 0;
}

ir::Partition partition_of(const Settings& settings) {
  const int64_t rank = settings.integer("rank"), ranks = settings.integer("ranks");
  if (rank >= ranks) fail("--rank is {}, but --ranks is only {}", rank, ranks);
  if (ranks > 1 && settings.flag("check")) fail("--check runs one rank, so it takes no --ranks");
  return {settings.text("parallel") == "data" ? Parallel::data : Parallel::parameters,
          static_cast<int>(rank), static_cast<int>(ranks)};
}

int opt(const Invocation& in) {
  const std::string& file = in.settings.text("FILE");
  passes::Settings settings{.fuse = in.settings.text("fusion") == "on", .choose_threads = false};
  if (in.settings.text("device") == "cuda")
    settings.target = settings_for({.target = "sm_90", .device = Device::cuda}).target;
  settings.target.threads = static_cast<int>(in.settings.integer("threads"));
  settings.partition = partition_of(in.settings);
  const passes::Stage original =
      passes::parse_stage(training::decode_text(training::read_bytes(file), "utf-8", file));
  passes::Stage stage = original;
  for (const auto name : std::views::split(in.settings.text("passes"), ',')) {
    passes::pass_named({name.begin(), name.end()}).run(stage, settings);
    std::visit([](const auto& form) { ir::verify(form); }, stage);
  }
  if (in.settings.flag("check")) {
    const auto* graph = std::get_if<ir::Graph>(&original);
    if (!graph) fail("--check needs a graph to interpret, but {} holds kernels", file);
    if (const auto difference = compare_with_interpreter(*graph, stage, {})) {
      fail("the result differs from the interpreter's: {}", *difference);
    }
  }
  const std::string text = passes::to_string(stage);
  in.print({{"text", text}}, text);
  return 0;
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Time a training step fused and unfused, and each of its kernels",
          .takes_model = true,
          .arguments = {optional_data()},
          .options =
              {random_vocabulary(),
               option::real("seconds", "Time for each measurement").between(0, 3600).or_else(0.5)},
          .run = bench};
}

Command inspect_command() {
  return {.name = "inspect",
          .summary = "Show a stage of compiling a model's training step",
          .takes_model = true,
          .arguments = {optional_data()},
          .options = {random_vocabulary(),
                      option::choice("stage", "What to show", inspection_stages())},
          .run = [](const Invocation& in) {
            const std::string text =
                inspect(training::training_step(*in.model, in.given), in.settings.text("stage"),
                        training::compile_options(in.given));
            in.print({{"text", text}}, text);
            return 0;
          }};
}

Command opt_command() {
  return {
      .name = "opt",
      .summary = "Run passes on a file of IR, for a fixed machine, and print the result",
      .arguments = {{"FILE", "A graph or kernels, as text"}},
      .options =
          {option::text("passes", "Names with commas between, as in autodiff,simplify").or_else(""),
           option::flag("check", "Fail unless the result computes what the interpreter does"),
           option::size("threads", "The threads or multiprocessors to plan for")
               .between(1, 1024)
               .or_else(1),
           option::choice("device", "The kind of machine to plan for", {"cpu", "cuda"}),
           option::size("ranks", "The processes that distribute plans for").or_else(1),
           option::count("rank", "The one whose part it keeps").or_else(0),
           option::choice("parallel", "What they share out", {"data", "parameters"}),
           option::choice("fusion", "Whether lower and tile fuse", {"on", "off"})},
      .run = opt};
}

}  // namespace fg::cli
