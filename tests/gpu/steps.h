#pragma once

#include <fusegrad/fusegrad.h>

#include <algorithm>

#include "models/models.h"
#include "training/recipe.h"

namespace fg::testing {

/// The training step of a built-in model, on random tokens.
inline Outputs step_of(const Model& model, Settings settings) {
  if (!settings.has("vocabulary")) settings.set("vocabulary", 27);
  return training::training_step(model, settings);
}

struct ModelCase {
  Model model;
  Settings settings;
};

/// Each built-in model that is made of transformer blocks, in miniature. `gpt` has experts.
inline std::vector<ModelCase> small_transformers() {
  std::vector<ModelCase> cases;
  for (const Model& model : models::all()) {
    const Options options = training::options_of(model);
    const auto has = [&](std::string_view name) {
      return std::ranges::count(options, name, &Option::name) > 0;
    };
    if (!has("heads")) continue;
    cases.push_back({model, {{"batch", 2}, {"embedding", 16}, {"layers", 1}, {"heads", 2}}});
    if (has("experts")) cases.back().settings.set("experts", 4);
  }
  return cases;
}

/// Causal attention, with one head of keys for each group of queries.
struct Attention {
  int64_t context = 1, window = 0, heads = 1, groups = 1, width = 4;
  double dropout = 0;

  Outputs with_gradients() const {
    const Graph g;
    const Tensor q = g.input("q", f32, {heads * groups, context, width});
    const Tensor k = g.input("k", f32, {heads, context, width}), v = g.input("v", f32, k.shape());
    const Tensor at = g.arange(context);
    const Tensor mixed = scaled_dot_product_attention(
        q, k, v,
        {.mask = window > 0 ? window_mask(at, at, window) : causal_mask(at, at),
         .dropout = dropout});
    const Tensor loss = sum(square(linear(mixed, g.input("w", f32, {width, width}))));
    return {
        {"mixed", mixed}, {"d_q", grad(loss, q)}, {"d_k", grad(loss, k)}, {"d_v", grad(loss, v)}};
  }
};

}  // namespace fg::testing
