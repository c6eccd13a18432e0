#pragma once

#include <gtest/gtest.h>

#include <cmath>

#include "frontend/ops.h"
#include "training/recipe.h"

namespace fg::testing {

/// Holds the compiled gradient of each parameter against a central difference of the loss, along
/// the gradient itself and along a direction that has nothing to do with it.
inline void expect_right_gradients(training::Network& network, const training::Dataset& data) {
  const auto trace = [&](const Graph& graph) {
    const int64_t examples = data.examples(network.settings(), training::Phase::training);
    const training::Losses losses =
        data.trace(graph.arange(3) % examples, network.settings(), training::Phase::training);
    const Tensor loss = losses.penalty.defined() ? losses.mean() + losses.penalty : losses.mean();
    Outputs outputs = {{"loss", loss}};
    for (const auto& [name, x] : graph.trainable()) outputs.push_back({name, grad(loss, x)});
    return outputs;
  };
  const Outputs outputs = network.trace(trace);
  Program program = compile(outputs, training::compile_options(network.settings()));

  for (const auto& [name, tensor] : std::span(outputs).subspan(1)) {
    const std::vector<float> gradient = program()[name].to_vector();
    const std::vector<float> original = network.weights()[name].to_vector();
    for (const bool follows : {true, false}) {
      const auto direction = [&](size_t i) {
        return follows ? gradient[i] : std::sin(1.0 + i * i);
      };
      double length = 1e-30, slope = 0;
      for (size_t i = 0; i < gradient.size(); ++i) length = std::hypot(length, direction(i));
      for (size_t i = 0; i < gradient.size(); ++i) slope += gradient[i] * direction(i) / length;
      const auto loss_at = [&](double distance) {
        std::vector<float> moved = original;
        for (size_t i = 0; i < moved.size(); ++i) moved[i] += distance * direction(i) / length;
        network.weights().set(name, moved);
        return double{program()["loss"].item()};
      };
      constexpr double step = 2e-3;
      EXPECT_NEAR((loss_at(step) - loss_at(-step)) / (2 * step), slope,
                  3e-4 + 0.02 * std::abs(slope))
          << name;
    }
    network.weights().set(name, original);
  }
}

/// The same for a model as `train` would start it.
inline void expect_right_gradients(const Model& model, const Settings& given) {
  const training::Recipe recipe(model, given);
  training::Network network = recipe.network();
  expect_right_gradients(network, *recipe.data.train);
}

}  // namespace fg::testing
