#include "models/experts.h"

#include "frontend/routing.h"

namespace fg::models {

Options expert_options() {
  return {
      option::size("experts", "Replace each block's MLP with N, of which a token uses a few")
          .between(1, 4096),
      option::size("active-experts", "The experts that each token uses; by default 2")
          .between(1, 64)
          .adjustable(),
      option::fraction("balance", "The weight of the loss that evens out the experts' loads")
          .adjustable(),
  };
}

void settle_experts(Settings& settings) {
  if (!settings.has("experts")) {
    for (const char* name : {"active-experts", "balance"}) {
      if (settings.has(name)) fail("--{} needs --experts", name);
    }
    return;
  }
  const int64_t count = settings.integer("experts");
  settings.suggest("active-experts", std::min<int64_t>(2, count));
  settings.suggest("balance", 0.01);
  const int64_t active = settings.integer("active-experts");
  if (active > count) fail("--active-experts {} is more than --experts {}", active, count);
}

Experts::Experts(const Settings& settings)
    : count_(settings.integer("experts")),
      active_(settings.integer("active-experts")),
      balance_(settings.real("balance")) {}

Tensor Experts::operator()(const Module& module, const Tensor& x, const RowFunction& expert) {
  const Tensor scores = (module / "router").project(x, count_), shares = softmax(scores);
  const auto [best, chosen] = topk(scores, active_);
  const Routing routing(chosen, count_);
  const Tensor loads = routing.counts() / chosen.numel();
  imbalances_.push_back(count_ * sum(loads * mean(shares.flatten(0, -2), 0)));

  const auto linear = [&](const std::string& name, const Tensor& blocks, int64_t outputs,
                          double gain) {
    const Shape shape{count_, outputs, blocks.size(-1)};
    return routing.linear(blocks,
                          (module / "experts" / name).weight(shape, init::kaiming(gain, 2)));
  };
  // A lone expert keeps its share of the whole. At a weight of 1, its router would learn nothing.
  const Tensor gates = active_ == 1 ? amax(shares, -1, true) : softmax(best);
  return sum(gates.unsqueeze(-1) * routing.collect(expert(linear, routing.dispatch(x))), -2);
}

Tensor Experts::penalty() const { return balance_ * mean(stack(imbalances_)); }

}  // namespace fg::models
