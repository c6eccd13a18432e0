// The pre-norm transformer block, under GPT-2's names. It works on [batch, time, width].
#pragma once

#include <functional>

#include "frontend/module.h"
#include "models/experts.h"
#include "training/options.h"

namespace fg::models {

/// How large a block's first weights are. Quiet blocks do not drown small embeddings in the
/// residual stream. On those of `token_table`, lively ones learn much sooner.
inline constexpr double quiet_gain = 0.4, lively_gain = 0.8;

/// --embedding, --layers, --heads, --kv-heads and --dropout.
Options transformer_options();
/// Gives every head its own keys unless told otherwise, and refuses heads that do not divide.
void settle_heads(Settings& settings);

/// Refuses heads whose features rotary positions cannot pair up.
void require_rotary_heads(const Settings& settings);

/// The table "wte". Its rows start shorter than 1, so that it can also be the output layer.
Tensor token_table(const Module& module, int64_t vocabulary, int64_t width);
/// Scales such vectors of [batch, time, width] up to the size of the sinusoids, and adds those.
Tensor with_sinusoids(const Tensor& x, const Tensor& positions);

/// A mask that hides the keys which are not `present`, a bool [batch, keys] that may be undefined.
Tensor padding_mask(const Tensor& present);

/// The parts of a block. Each of the functions of x returns what is added to the residual stream.
struct Block {
  Block(const Settings& settings, bool training, double gain = quiet_gain);

  /// Dropout, the blocks "h.0", "h.1" and so on, and the last norm, "ln_f".
  Tensor stack(const Module& module, Tensor x) const;
  Tensor operator()(const Module& module, Tensor x) const;
  Tensor self_attention(const Module& module, const Tensor& x) const;
  Tensor cross_attention(const Module& module, const Tensor& x) const;
  Tensor feed_forward(const Module& module, const Tensor& x) const;

  int64_t layers, heads, kv_heads;
  double dropout, gain;
  /// True where a query may see a key; it broadcasts to [batch, heads, queries, keys]. Optional.
  Tensor mask;
  /// The positions by which queries and keys are rotated. Optional.
  Tensor rotation;
  /// Gives keys or values of [batch, time, heads, width] for all the keys of the mask. Optional.
  std::function<Tensor(const std::string& name, const Tensor& x)> remember;
  /// The [batch, keys, width] that each block also attends to, and the mask for that. Optional.
  Tensor memory, memory_mask;
  /// Takes the memory's keys or values, which decoding needs to compute only once. Optional.
  std::function<Tensor(const std::string& name, const Tensor& x)> hold;
  /// Takes the place of the MLP. Optional.
  Experts* experts = nullptr;

 private:
  /// For q, k and v of [batch, time, heads, width].
  Tensor attend(const Module& module, const Tensor& q, const Tensor& k, const Tensor& v,
                const Tensor& visible) const;
  double output_gain() const;
};

}  // namespace fg::models
