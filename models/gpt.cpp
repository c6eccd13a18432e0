// A decoder-only transformer whose token embedding is also its output layer.
#include "frontend/nn.h"
#include "frontend/random.h"
#include "ir/rounding.h"
#include "models/defaults.h"
#include "models/gpt2_import.h"
#include "models/models.h"
#include "models/transformer.h"
#include "training/language/objectives.h"

namespace fg::models {
namespace {

constexpr double embedding_deviation = 0.02;

/// A table's rows at whole positions, or between its rows at fractional ones.
Tensor rows_at(const Tensor& table, const Tensor& positions) {
  if (positions.dtype() == i32) return table[positions];
  const Tensor below = positions.to(i32), share = (positions - below).unsqueeze(-1);
  return (1 - share) * table[below] + share * table[minimum(below + 1, table.size(0) - 1)];
}

Prediction gpt_forward(const Sequence& in) {
  const Settings& settings = in.settings;
  const int64_t width = settings.integer("embedding"), span = settings.integer("span");
  const Module model(in.graph());
  Block block(settings, in.training);
  std::optional<Experts> experts;
  if (settings.has("experts")) block.experts = &experts.emplace(settings);
  block.remember = in.remember;
  block.mask = settings.has("window")
                   ? window_mask(in.positions, in.key_positions, settings.integer("window"))
                   : causal_mask(in.positions, in.key_positions);

  // A context longer than the trained one is squeezed into it (Chen et al., 2023).
  const double squeeze = 1.0 * span / settings.integer("context");
  const Tensor positions = squeeze < 1 ? in.positions * squeeze : in.positions;
  const Init small = init::normal(embedding_deviation);
  const Tensor table = (model / "wte").weight({in.vocabulary, width}, small);
  Tensor x = table[in.ids];
  if (settings.text("positions") == "learned") {
    x += rows_at((model / "wpe").weight({span, width}, small), positions);
  } else if (settings.text("positions") == "sinusoidal") {
    x = with_sinusoids(x, positions);
  } else {
    block.rotation = positions;
  }

  const Tensor logits = linear(in.wanted(block.stack(model, x)), table);
  return {logits, experts ? experts->penalty() : Tensor()};
}

void suggest_gpt_shape(Settings& settings, const DataSize& data) {
  constexpr int64_t longest_default_context = 1024;
  const bool is_small = data.targets < 20'000, is_large = data.targets > 500'000;
  const int64_t window = std::clamp<int64_t>(data.targets / 4, 1, 64);
  settings.suggest("context",
                   data.items > 0 ? std::min(data.longest, longest_default_context) : window);
  settings.suggest("span", settings.integer("context"));
  settings.suggest("layers", is_small ? 2 : 4);
  settings.suggest("heads", 4);
  const int64_t pair = 2 * settings.integer("heads");
  settings.suggest("embedding", ir::round_up(is_small ? 32 : is_large ? 128 : 64, pair));
  settle_heads(settings);
  settle_experts(settings);
  if (settings.has("positions") && settings.text("positions") == "rotary") {
    require_rotary_heads(settings);
  }
}

void configure_gpt(Settings& settings, const DataSize& data) {
  suggest_gpt_shape(settings, data);
  const int64_t context = settings.integer("context");
  const int64_t examples =
      std::max<int64_t>(1, data.items > 0 ? data.items : data.targets / context);
  settings.suggest("batch", std::clamp<int64_t>(1024 / context, 1, 32));
  suggest_steps(settings, examples, settings.has("from") ? 2 : 25, 300, 20'000);
  const double epochs = 1.0 * settings.integer("steps") * settings.integer("batch") / examples;
  settings.suggest("dropout", epochs > 4 ? 0.1 : 0.0);
  settings.suggest("clip", 1.0);
  const double lr = std::min(5e-3, 0.4 / settings.integer("embedding"));
  suggest_optimizer(settings, "adamw", {.lr = lr, .weight_decay = 0.1}, {.lr = 0.1});
}

}  // namespace

Model gpt() {
  const Options positions = {
      option::size("context", "The most tokens that a prediction sees").adjustable(),
      option::size("span", "A longer context is squeezed into N positions; by default --context"),
      option::choice("positions", "How order is shown", {"learned", "sinusoidal", "rotary"}),
      option::size("window", "Attend to the last N tokens only").adjustable(),
  };
  return {.name = "gpt",
          .summary = "A decoder-only transformer; also runs GPT-2's weights",
          .options = join({positions, transformer_options(), expert_options()}),
          .configure = configure_gpt,
          .objective = every_next_token(gpt_forward),
          .embedding = "wte.weight",
          .import = import_gpt2};
}

}  // namespace fg::models
