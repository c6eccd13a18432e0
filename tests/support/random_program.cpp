// A program is a run of recipes, then perhaps gradients or training, then the states' next values.
#include "tests/support/random_program.h"

#include <cmath>

#include "tests/support/recipes.h"

namespace fg::testing {
namespace {

/// A scalar that weighs each element of a few values differently.
Tensor objective(ValuePool& p) {
  Tensor total = p.graph.zeros({});
  for (const Drawn& v : p.smooth_values(1 + static_cast<int>(p.below(2)))) {
    const Tensor weighted = p.one_in(4) ? v.x : v.x * (rand(p.graph, v.x.shape()) - 0.5);
    total += sum(weighted) / std::sqrt(v.x.numel());
  }
  return total;
}

void take_gradients(ValuePool& p) {
  Tensor y = objective(p);
  std::vector<Tensor> xs;
  for (const auto& [name, parameter] : p.graph.trainable()) xs.push_back(parameter);
  const size_t leaves = xs.size();
  for (const Drawn& v : p.smooth_values(2)) xs.push_back(v.x);
  if (p.one_in(8)) {
    y = log(1 + sum(square(grad(y, xs.back()))));
    // How a gradient depends on values that it was taken through is up to the rules of autodiff.
    xs.erase(xs.begin() + leaves, xs.end() - 1);
  }
  for (const Tensor& gradient : grad(y, xs)) {
    if (!p.one_in(4)) p.keep({gradient, 100, false, false});
  }
}

void train(ValuePool& p) {
  const Tensor y = objective(p);
  if (p.graph.trainable().empty()) return;
  const auto adaptive = [](const Descent& d) {
    const Tensor scale =
        d.moment("scale", [&](const Tensor& old) { return old * 0.5 + tanh(d.gradient); });
    return tanh(d.gradient) * rsqrt(1 + sum(square(d.gradient))) / sqrt(square(scale) + 1) * d.rate;
  };
  const double momentum = p.one_of({0.0, 0.0, 0.5}), decay = p.one_of({0.0, 0.1});
  const Optimizer optimizer =
      p.one_in(3) ? Optimizer{0.1, decay, adaptive} : Optimizer(Sgd{0.1, momentum, decay});
  const MinimizeOptions options{.clip = p.one_of({0.0, 0.0, 0.05})};
  // The small factor keeps the second step's parameters about as small as the first's.
  for (const auto& [name, x] : minimize(y * 0.125, optimizer, options)) p.keep({x});
}

/// Next values that read the old ones in other places, or that are another state's.
void update_states(ValuePool& p) {
  for (const Tensor& state : p.take_states()) {
    if (p.one_in(5)) continue;
    const int axis = state.dim() > 0 ? p.axis(state) : 0;
    Tensor next = state.dtype() == f32 ? tanh(p.partner(state.shape()).x + state) : ~state;
    if (state.dim() > 0 && state.size(axis) > 1 && p.one_in(2)) {
      const Tensor rest = state.slice(axis, 1, state.size(axis)), first = state.slice(axis, 0, 1);
      const Tensor id = p.ids({1}, state.size(axis));
      next = p.one_of<Tensor>({cat({rest, first}, axis), index_copy(state, axis, id, first),
                               state.transpose(0, axis).reshape(state.shape())});
    } else if (p.one_in(3)) {
      next = p.graph.state("twin" + std::to_string(state.id()), state.dtype(), state.shape());
      p.graph.update(next, state);
    }
    p.graph.update(state, next);
  }
}

}  // namespace

ir::Graph random_program(uint64_t seed, const RandomProgramOptions& options) {
  const int64_t by_seed = seed % 32 == 31 ? 100'000 : (seed % 2 == 0 ? 600 : 6'000);
  ValuePool p(seed, options.elements > 0 ? options.elements : by_seed);
  const auto extend = [&](int64_t count) {
    for (; count > 0; --count) p.keep(follow_any_recipe(p));
  };
  extend(1 + p.below(seed % 4 == 3 ? 10 : 4));
  const int64_t ending = options.gradients ? 0 : p.below(3);
  if (ending == 0) take_gradients(p);
  if (ending == 1) train(p);
  if (ending == 0 && !options.gradients) extend(p.below(3));
  update_states(p);
  return p.graph.lower(p.outputs());
}

}  // namespace fg::testing
