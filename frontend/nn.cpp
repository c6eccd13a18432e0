#include "frontend/nn.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "frontend/graph.h"
#include "frontend/random.h"
#include "frontend/trace.h"

namespace fg {
namespace {

Tensor scaled_and_shifted(Tensor x, const Tensor& weight, const Tensor& bias) {
  if (weight.defined()) x *= weight;
  return bias.defined() ? x + bias : x;
}

Tensor softmax_of(const Tensor& x, const Tensor& mask, int axis) {
  if (!mask.defined()) {
    const Tensor values = exp(x - amax(x, axis, true).detach());
    return values * (1 / sum(values, axis, true));
  }
  // Masking before the exponential keeps 0 * infinity out of the gradient. The two guards are for
  // rows that are masked entirely.
  const Tensor peak = amax(where(mask, x, -HUGE_VAL), axis, true).detach();
  const Tensor values = exp(where(mask, x - where(peak == -HUGE_VAL, 0, peak), -HUGE_VAL));
  const Tensor total = sum(values, axis, true);
  return values * (1 / where(total == 0, 1, total));
}

/// `weights` are the elements' shares in the mean, if they are not all 1.
Tensor reduced_loss(const Tensor& losses, Reduction reduction, const Tensor& weights = {}) {
  if (reduction == Reduction::none) return losses;
  if (reduction == Reduction::sum) return sum(losses);
  if (!weights.defined()) return mean(losses);
  const Tensor total = sum(weights);
  return sum(losses) / where(total == 0, 1, total);
}

Tensor token_losses(const Tensor& logits, const Tensor& targets, double smoothing) {
  const Tensor peak = amax(logits, -1, true).detach();
  // A comparison, unlike a gather, keeps the gradient elementwise.
  const Tensor column = check_ids(targets, logits.size(-1)).unsqueeze(-1);
  const Tensor is_target = logits.graph().iota(logits.shape(), -1) == column;
  Tensor picked = sum(where(is_target, logits, 0), -1, true);
  if (smoothing != 0) picked = picked * (1 - smoothing) + mean(logits, -1, true) * smoothing;
  const Tensor normalizer = log(sum(exp(logits - peak), -1, true));
  return (normalizer + (peak - picked)).squeeze(-1);
}

/// q is [..., queries, width]. `groups` is "g" if it has an axis that k and v lack, before those.
Tensor attend(const Tensor& q, const Tensor& k, const Tensor& v, std::string_view groups,
              const AttentionOptions& options) {
  const Tensor scaled = q * options.scale.value_or(1 / std::sqrt(q.size(-1)));
  const Tensor scores = einsum(fmt::format("...{0}qd,...kd->...{0}qk", groups), scaled, k);
  const auto earlier =
      std::ranges::count(q.trace().watched, Watch::attention, &Trace::WatchedNode::kind);
  const Tensor weights = watch(fmt::format("attention {}", earlier),
                               softmax_of(scores, options.mask, -1), Watch::attention);
  return einsum(fmt::format("...{0}qk,...kd->...{0}qd", groups), dropout(weights, options.dropout),
                v);
}

/// position / base^(2i / width), with the i of `pairs` along a new last axis.
Tensor angles(const Tensor& positions, const Tensor& pairs, int64_t width, double base) {
  const Tensor frequencies = exp(pairs * (-2 * std::log(base) / width));
  return positions.unsqueeze(-1) * frequencies;
}

}  // namespace

Tensor linear(const Arg& x, const Arg& weight, const Tensor& bias) {
  return scaled_and_shifted(einsum("...i,oi->...o", x, weight), {}, bias);
}

Tensor embedding(const Arg& ids, const Arg& weight) { return weight[ids]; }

Tensor conv1d(const Arg& x, const Arg& weight, const Tensor& bias, const WindowOptions& options) {
  if (x.dim() < 2 || weight.dim() != 3 || x.size(-2) != weight.size(1)) {
    x.trace().fail("conv1d: a signal of {} does not suit filters of {}", ir::to_string(x.shape()),
                   ir::to_string(weight.shape()));
  }
  const Tensor y = einsum("...itk,oik->...ot", unfold(x, -1, weight.size(2), options), weight);
  return bias.defined() ? y + bias.unsqueeze(-1) : y;
}

Tensor layer_norm(const Arg& x, const Tensor& weight, const Tensor& bias, double eps) {
  return scaled_and_shifted(rms_norm(x - mean(x, -1, true), {}, eps), weight, bias);
}

Tensor rms_norm(const Arg& x, const Tensor& weight, double eps) {
  return scaled_and_shifted(x * rsqrt(mean(square(x), -1, true) + eps), weight, {});
}

Tensor batch_norm(const Arg& x, const Arg& running_mean, const Arg& running_var,
                  const Tensor& weight, const Tensor& bias, const BatchNormOptions& options) {
  const auto normalized = [&](const Tensor& centered, const Tensor& variance) {
    return scaled_and_shifted(centered * rsqrt(variance + options.eps), weight, bias);
  };
  if (!options.training) return normalized(x - running_mean, running_var);
  const int64_t rows = x.numel() / x.size(-1);
  if (rows == 1) x.trace().fail("batch_norm: {} has only one row to train on", describe(x));
  Axes batch;
  for (int axis = 0; axis < x.dim() - 1; ++axis) batch.list.push_back(axis);
  const Tensor average = mean(x, batch), centered = x - average;
  const Tensor variance = mean(square(centered), batch);
  const double unbiased = static_cast<double>(rows) / static_cast<double>(rows - 1);
  x.graph().update(running_mean, lerp(running_mean, average, options.momentum));
  x.graph().update(running_var, lerp(running_var, variance * unbiased, options.momentum));
  return normalized(centered, variance);
}

Tensor relu(const Arg& x) { return where(x <= 0, 0, x); }

Tensor sigmoid(const Arg& x) {
  // The exponent is never positive, so neither the value nor the gradient overflows.
  const Tensor negative = x < 0;
  const Tensor small = exp(where(negative, x, -x));
  return where(negative, small, 1) / (1 + small);
}

Tensor silu(const Arg& x) { return x * sigmoid(x); }

Tensor gelu(const Arg& x) { return x * (erf(x * (1 / std::numbers::sqrt2)) * 0.5 + 0.5); }

Tensor gelu_tanh(const Arg& x) {
  const double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * (tanh(x * (square(x) * (0.044715 * slope) + slope)) * 0.5 + 0.5);
}

Tensor softmax(const Arg& x, int axis) { return softmax_of(x, {}, axis); }

Tensor masked_softmax(const Arg& x, const Arg& mask, int axis) { return softmax_of(x, mask, axis); }

Tensor log_softmax(const Arg& x, int axis) {
  const Tensor shifted = x - amax(x, axis, true).detach();
  return shifted - log(sum(exp(shifted), axis, true));
}

Tensor cross_entropy(const Arg& logits, const Arg& targets, const CrossEntropyOptions& options) {
  if (logits.dim() == 0 ||
      Shape(logits.shape().begin(), logits.shape().end() - 1) != targets.shape()) {
    logits.trace().fail("cross_entropy: logits of {} do not suit targets of {}",
                        ir::to_string(logits.shape()), ir::to_string(targets.shape()));
  }
  const Tensor ignored = options.ignore_index ? targets == *options.ignore_index : Tensor();
  const auto unless_ignored = [&](const Tensor& x) {
    return ignored.defined() ? where(ignored, 0, x) : x;
  };
  Tensor losses = token_losses(logits, unless_ignored(targets), options.label_smoothing);
  Tensor weights = ignored.defined() ? logits.graph().ones({}) : Tensor();
  if (options.weights.defined()) {
    weights = options.weights.to(f32).expand(targets.shape());
    losses *= weights;
  }
  return reduced_loss(unless_ignored(losses), options.reduction, unless_ignored(weights));
}

Tensor mse_loss(const Arg& prediction, const Arg& target, Reduction reduction) {
  // Broadcasting [n, 1] against [n] would silently compare every pair.
  if (prediction.shape() != target.shape()) {
    prediction.trace().fail("mse_loss: the shapes {} and {} differ",
                            ir::to_string(prediction.shape()), ir::to_string(target.shape()));
  }
  return reduced_loss(square(prediction - target), reduction);
}

Tensor scaled_dot_product_attention(const Arg& q, const Arg& k, const Arg& v,
                                    const AttentionOptions& options) {
  if (q.dim() < 3 || k.dim() < 3 || q.size(-3) == k.size(-3)) return attend(q, k, v, "", options);
  if (q.size(-3) % k.size(-3) != 0) {
    q.trace().fail("attention: the heads of {} are no multiple of those of {}", describe(q),
                   describe(k));
  }
  const auto grouped = [&](const Tensor& x) {
    return x.size(-3) == 1 ? x.unsqueeze(-3) : x.unflatten(-3, {k.size(-3), -1});
  };
  AttentionOptions regrouped = options;
  if (options.mask.defined() && options.mask.dim() >= 3) regrouped.mask = grouped(options.mask);
  return attend(grouped(q), k, v, "g", regrouped).flatten(-4, -3);
}

Tensor causal_mask(const Arg& query_positions, const Arg& key_positions) {
  const Tensor queries = query_positions.unsqueeze(-1);
  return key_positions.unsqueeze(-2) <= queries;
}

Tensor window_mask(const Arg& query_positions, const Arg& key_positions, int64_t window) {
  const Tensor queries = query_positions.unsqueeze(-1), keys = key_positions.unsqueeze(-2);
  const Tensor recent = queries - window < keys;
  return (keys <= queries) & recent;
}

Tensor rotary(const Arg& x, const Arg& positions, double base) {
  const std::vector<Tensor> halves = chunk(x, 2, -1);
  const Tensor angle = angles(positions, x.graph().arange(x.size(-1) / 2), x.size(-1), base);
  const Tensor cosine = cos(angle), sine = sin(angle);
  return cat({halves[0] * cosine - halves[1] * sine, halves[1] * cosine + halves[0] * sine}, -1);
}

Tensor sinusoidal(const Arg& positions, int64_t width, double base) {
  const Tensor feature = positions.graph().arange(width);
  const Tensor angle = angles(positions, floor_divide(feature, 2), width, base);
  return where(feature % 2 == 0, sin(angle), cos(angle));
}

}  // namespace fg
