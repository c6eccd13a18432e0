// A block as in Llama: RMS norm, rotary positions, four query heads over two key heads, and SwiGLU.
#include "gallery.h"

namespace {

fg::Tensor attention(const fg::Module& net, const fg::Tensor& x) {
  const int64_t head_width = x.size(-1) / 4;
  const auto heads = [&](const char* name, int64_t count) {
    return (net / name).project(x, count * head_width).unflatten(-1, {count, -1}).transpose(1, 2);
  };
  auto time = x.graph().arange(x.size(1));
  auto q = rotary(heads("q", 4), time), k = rotary(heads("k", 2), time), v = heads("v", 2);
  auto mixed = scaled_dot_product_attention(q, k, v, {.mask = causal_mask(time, time)});
  return (net / "o").project(mixed.transpose(1, 2).flatten(2), x.size(-1));
}

fg::Tensor swiglu(const fg::Module& net, const fg::Tensor& x) {
  auto gate = silu((net / "gate").project(x, 3 * x.size(-1)));
  return (net / "down").project(gate * (net / "up").project(x, 3 * x.size(-1)), x.size(-1));
}

}  // namespace

gallery::Example gallery::llama(const fg::Graph& g, Size size) {
  const fg::Module net(g);
  auto text = g.input("text", fg::i32, {size.batch, 33});
  auto x = (net / "embedding").embedding(text.slice(1, 0, 32), letters, size.width);
  x += attention(net, (net / "norm" / 0).rms_norm(x));
  x += swiglu(net, (net / "norm" / 1).rms_norm(x));
  auto logits = (net / "output").project((net / "norm" / 2).rms_norm(x), letters);
  return {cross_entropy(logits, text.slice(1, 1, 33)), fg::AdamW{.lr = 3e-3}, english(text)};
}
