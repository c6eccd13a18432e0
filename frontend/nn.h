// Layers and losses. They are ordinary functions of tensors, so one's own are just as fast.
#pragma once

#include <optional>

#include "frontend/ops.h"

namespace fg {

/// x @ weightᵀ + bias, with a weight of [outputs, inputs].
Tensor linear(const Arg& x, const Arg& weight, const Tensor& bias = {});
Tensor embedding(const Arg& ids, const Arg& weight);
/// For x of [..., inputs, time] and a weight of [outputs, inputs, taps].
Tensor conv1d(const Arg& x, const Arg& weight, const Tensor& bias = {},
              const WindowOptions& options = {});

/// Both normalize the last axis.
Tensor layer_norm(const Arg& x, const Tensor& weight = {}, const Tensor& bias = {},
                  double eps = 1e-5);
Tensor rms_norm(const Arg& x, const Tensor& weight = {}, double eps = 1e-6);

struct BatchNormOptions {
  /// Whether to use the batch's own statistics, and to move the running ones toward them.
  bool training = true;
  double momentum = 0.1;
  double eps = 1e-5;
};

/// Normalizes each feature of x [..., features] over all other axes. The statistics are states.
Tensor batch_norm(const Arg& x, const Arg& running_mean, const Arg& running_var,
                  const Tensor& weight = {}, const Tensor& bias = {},
                  const BatchNormOptions& options = {});

Tensor relu(const Arg& x);
Tensor sigmoid(const Arg& x);
Tensor silu(const Arg& x);
Tensor gelu(const Arg& x);
/// GELU as approximated with tanh.
Tensor gelu_tanh(const Arg& x);

Tensor softmax(const Arg& x, int axis = -1);
/// The softmax of the elements where `mask` is true. The rest are 0, even if that is all of them.
Tensor masked_softmax(const Arg& x, const Arg& mask, int axis = -1);
Tensor log_softmax(const Arg& x, int axis = -1);

enum class Reduction : uint8_t { mean, sum, none };

struct CrossEntropyOptions {
  /// Targets with this value count for nothing.
  std::optional<int> ignore_index;
  /// A weight for each target. The mean divides by their sum, and is 0 if that is.
  Tensor weights;
  double label_smoothing = 0;
  Reduction reduction = Reduction::mean;
};

/// For logits of [..., classes] and integer targets of [...].
Tensor cross_entropy(const Arg& logits, const Arg& targets,
                     const CrossEntropyOptions& options = {});
Tensor mse_loss(const Arg& prediction, const Arg& target, Reduction reduction = Reduction::mean);

struct AttentionOptions {
  /// True where a query may see a key. It broadcasts to [..., heads, queries, keys].
  Tensor mask;
  double dropout = 0;
  /// By default 1 / sqrt(width).
  std::optional<double> scale;
};

/// For q of [..., heads, queries, width], and k and v of [..., kv_heads, keys, width]. Each key and
/// value head serves heads / kv_heads consecutive query heads, without being copied.
Tensor scaled_dot_product_attention(const Arg& q, const Arg& k, const Arg& v,
                                    const AttentionOptions& options = {});

/// [..., queries, keys], from integer positions of [..., queries] and [..., keys].
Tensor causal_mask(const Arg& query_positions, const Arg& key_positions);
/// Causal, and limited to the last `window` positions, the query's own included.
Tensor window_mask(const Arg& query_positions, const Arg& key_positions, int64_t window);

/// Rotates features i and i + width / 2 of x [..., time, width] by the angle
/// position / base^(2i / width). The positions broadcast to [..., time], and may be fractions.
Tensor rotary(const Arg& x, const Arg& positions, double base = 10000);
/// [..., width] for positions of [...]: the sine and the cosine of each such angle, in turn.
Tensor sinusoidal(const Arg& positions, int64_t width, double base = 10000);

}  // namespace fg
