// Fused against unfused, for parts of the step that `fusegrad train` compiles, on random tokens.
#include "models/models.h"

#include <fusegrad/fusegrad.h>

#include <array>

#include "benchmarks/harness.h"
#include "ir/builder.h"
#include "training/recipe.h"

namespace fg::benchmarks {
namespace {

struct Workload {
  std::string name;
  Model model;
  Settings settings;
};

Workload mlp(const char* name, int vocabulary, int context, int embedding, int hidden, int batch) {
  return {name,
          models::mlp(),
          {{"vocabulary", vocabulary},
           {"context", context},
           {"embedding", embedding},
           {"hidden", hidden},
           {"batch", batch},
           {"optimizer", "sgd"}}};
}

Workload gpt(const char* name, int context, int embedding, int layers, int heads, int batch) {
  return {name,
          models::gpt(),
          {{"vocabulary", 65},
           {"context", context},
           {"embedding", embedding},
           {"layers", layers},
           {"heads", heads},
           {"batch", batch},
           {"optimizer", "adamw"}}};
}

/// The step without its updates.
ir::Graph computing_only(const Outputs& outputs) {
  ir::Graph graph = outputs[0].tensor.graph().lower(outputs);
  graph.updates.clear();
  return ir::without_dead_nodes(graph);
}

ir::Graph forward(const Outputs& step) { return computing_only({step[0]}); }

/// Includes the forward pass, with which it is fused.
ir::Graph backward(const Outputs& step) {
  const Tensor& loss = step[0].tensor;
  Outputs gradients = loss.graph().trainable();
  for (auto& [name, tensor] : gradients) tensor = grad(loss, tensor);
  return computing_only(gradients);
}

ir::Graph whole_step(const Outputs& step) { return step[0].tensor.graph().lower(step); }

struct Part {
  const char* name;
  ir::Graph (*of)(const Outputs& step);
};

/// The time is the fused one.
void compare_fusion(benchmark::State& state, const Workload& workload, Part part) {
  const Outputs step = training::training_step(workload.model, workload.settings);
  const ir::Graph graph = part.of(step);
  const Weights weights = step[0].tensor.graph().weights();
  Program fused(graph, weights), unfused(graph, weights, {.fusion = false});
  const double unfused_seconds = time_step(unfused, seconds_a_measurement);
  state.counters["unfused_us"] = 1e6 * unfused_seconds;
  state.counters["ratio"] = unfused_seconds / report_step(state, fused);
}

bool register_models() {
  const std::array workloads{
      mlp("mlp_names", 27, 3, 10, 200, 32),    mlp("mlp_wide", 27, 8, 24, 512, 256),
      mlp("mlp_words", 17907, 4, 60, 50, 128), gpt("gpt_tiny", 16, 64, 4, 4, 32),
      gpt("gpt_small", 64, 128, 4, 4, 12),     gpt("gpt_base", 128, 512, 6, 8, 4),
      gpt("gpt_long", 2048, 128, 2, 4, 1)};
  for (const Workload& workload : workloads) {
    for (const Part part :
         {Part{"forward", forward}, {"backward", backward}, {"step", whole_step}}) {
      const std::string name = fmt::format("{}/{}", part.name, workload.name);
      benchmark::RegisterBenchmark(name.c_str(), compare_fusion, workload, part)
          ->Apply(timed_by_harness);
    }
  }
  return true;
}

[[maybe_unused]] const bool models_are_registered = register_models();

}  // namespace
}  // namespace fg::benchmarks
