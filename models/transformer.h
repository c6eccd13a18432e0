// The pre-norm transformer block, under GPT-2's names. It works on [batch, time, width].
#pragma once

#include <functional>

#include "frontend/module.h"
#include "training/options.h"

namespace fg::models {

/// --embedding, --layers, --heads, --kv-heads and --dropout.
Options transformer_options();
/// Gives every head its own keys unless told otherwise, and refuses heads that do not divide.
void settle_heads(Settings& settings);

/// The parts of a block. Each of the functions of x returns what is added to the residual stream.
struct Block {
  Block(const Settings& settings, bool training);

  Tensor operator()(const Module& module, Tensor x) const;
  Tensor self_attention(const Module& module, const Tensor& x) const;
  Tensor feed_forward(const Module& module, const Tensor& x) const;

  int64_t layers, heads, kv_heads;
  double dropout;
  /// True where a query may see a key; it broadcasts to [batch, heads, queries, keys]. Optional.
  Tensor mask;
  /// The positions by which queries and keys are rotated. Optional.
  Tensor rotation;
  /// Gives keys or values of [batch, time, heads, width] for all the keys of the mask. Optional.
  std::function<Tensor(const std::string& name, const Tensor& x)> remember;

 private:
  Tensor project_back(const Module& module, const Tensor& x, int64_t width) const;
};

}  // namespace fg::models
