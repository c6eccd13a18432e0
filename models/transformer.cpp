#include "models/transformer.h"

#include <cmath>

#include "frontend/nn.h"
#include "frontend/random.h"

namespace fg::models {

Options transformer_options() {
  return {
      option::size("embedding", "The width of the model"),
      option::size("layers", "Transformer blocks").between(1, 1000),
      option::size("heads", "Attention heads"),
      option::size("kv-heads", "Heads of keys and values, which groups of heads share"),
      option::fraction("dropout", "The share of activations that training drops").adjustable(),
  };
}

void settle_heads(Settings& settings) {
  const int64_t width = settings.integer("embedding"), heads = settings.integer("heads");
  settings.suggest("kv-heads", heads);
  if (width % heads != 0) fail("--heads {} does not divide --embedding {}", heads, width);
  const int64_t shared = settings.integer("kv-heads");
  if (heads % shared != 0) fail("--kv-heads {} does not divide --heads {}", shared, heads);
}

void require_rotary_heads(const Settings& settings) {
  if (settings.integer("embedding") % (2 * settings.integer("heads")) == 0) return;
  fail("rotary positions need an even quotient of --embedding and --heads");
}

Tensor token_table(const Module& module, int64_t vocabulary, int64_t width) {
  return (module / "wte").weight({vocabulary, width}, init::normal(0.7 / std::sqrt(1.0 * width)));
}

Tensor with_sinusoids(const Tensor& x, const Tensor& positions) {
  const int64_t width = x.size(-1);
  return x * std::sqrt(1.0 * width) + sinusoidal(positions, width);
}

Tensor padding_mask(const Tensor& present) {
  return present.defined() ? present.unsqueeze(1).unsqueeze(1) : Tensor();
}

Block::Block(const Settings& settings, bool training, double gain)
    : layers(settings.integer("layers")),
      heads(settings.integer("heads")),
      kv_heads(settings.integer("kv-heads")),
      dropout(training ? settings.real("dropout") : 0),
      gain(gain) {}

Tensor Block::stack(const Module& module, Tensor x) const {
  x = fg::dropout(x, dropout);
  for (int64_t layer = 0; layer < layers; ++layer) x = (*this)(module / "h" / layer, x);
  return (module / "ln_f").layer_norm(x);
}

Tensor Block::operator()(const Module& module, Tensor x) const {
  x += self_attention(module / "attn", (module / "ln_1").layer_norm(x));
  if (memory.defined()) {
    x += cross_attention(module / "crossattention", (module / "ln_cross_attn").layer_norm(x));
  }
  return watch(module.name(), x + feed_forward(module / "mlp", (module / "ln_2").layer_norm(x)));
}

Tensor Block::self_attention(const Module& module, const Tensor& x) const {
  const int64_t width = x.size(-1), head = width / heads, shared = kv_heads * head;
  const std::vector<Tensor> parts =
      split((module / "c_attn").linear(x, width + 2 * shared, gain), {width, shared, shared}, -1);
  const auto heads_of = [&](const Tensor& part) { return part.unflatten(-1, {-1, head}); };
  const auto rotated = [&](const Tensor& part) {
    return rotation.defined() ? rotary(part, rotation.unsqueeze(-1)) : part;
  };
  const auto all = [&](const std::string& name, const Tensor& part) {
    return remember ? remember((module / name).name(), part) : part;
  };
  const Tensor q = rotated(heads_of(parts[0])), k = all("keys", rotated(heads_of(parts[1])));
  return attend(module, q, k, all("values", heads_of(parts[2])), mask);
}

Tensor Block::cross_attention(const Module& module, const Tensor& x) const {
  const int64_t width = x.size(-1), head = width / heads;
  const Tensor q = (module / "q_attn").linear(x, width, gain).unflatten(-1, {-1, head});
  const auto [k, v] = chunk<2>((module / "c_attn").linear(memory, 2 * kv_heads * head, gain), -1);
  const auto held = [&](const std::string& name, const Tensor& part) {
    return (hold ? hold((module / name).name(), part) : part).unflatten(-1, {-1, head});
  };
  const Tensor keys = held("keys", k);
  return attend(module, q, keys, held("values", v), memory_mask);
}

Tensor Block::attend(const Module& module, const Tensor& q, const Tensor& k, const Tensor& v,
                     const Tensor& visible) const {
  const Tensor queries = q.transpose(1, 2), keys = k.transpose(1, 2), values = v.transpose(1, 2);
  const Tensor mixed =
      scaled_dot_product_attention(queries, keys, values, {.mask = visible, .dropout = dropout});
  const Tensor joined = mixed.transpose(1, 2).flatten(2);
  return fg::dropout((module / "c_proj").linear(joined, joined.size(-1), output_gain()), dropout);
}

Tensor Block::feed_forward(const Module& module, const Tensor& x) const {
  const RowFunction mlp = [&](const Linear& linear, const Tensor& rows) {
    const Tensor hidden = gelu_tanh(linear("c_fc", rows, 4 * x.size(-1), gain));
    return linear("c_proj", watch((module / "gelu").name(), hidden), x.size(-1), output_gain());
  };
  const Linear dense = [&](const std::string& name, const Tensor& rows, int64_t outputs,
                           double scale) { return (module / name).linear(rows, outputs, scale); };
  return fg::dropout(experts ? (*experts)(module, x, mlp) : mlp(dense, x), dropout);
}

/// Keeps the sum of all the blocks' contributions as large as one would be.
double Block::output_gain() const { return gain / std::sqrt(2.0 * layers); }

}  // namespace fg::models
