#include "frontend/optimize.h"

#include <cmath>
#include <numbers>

#include "frontend/ops.h"
#include "frontend/trace.h"

namespace fg {
namespace {

/// 1 - beta^count, written with tanh because the subtraction would cancel for beta near 1.
Tensor bias_correction(double beta, const Tensor& count) {
  const Tensor t = tanh(count * (-0.5 * std::log(beta)));
  return 2 * t / (1 + t);
}

/// done / total, up to 1.
Tensor progress(const Tensor& done, const Tensor& total) {
  if (total.graph().weights()[setting::steps].item<int64_t>() == 0) {
    total.trace().fail("this schedule needs the number of steps");
  }
  return minimum(done / maximum(total, 1), 1);
}

void require_non_negative(std::string_view name, double value) {
  if (!std::isfinite(static_cast<float>(value)) || value < 0) {
    fail("{} must be finite and not negative, but is {}", name, value);
  }
}

void require_fraction(std::string_view name, double value) {
  if (!(value >= 0 && value < 1)) fail("{} must be in [0, 1), but is {}", name, value);
}

/// Adds the backward pass and the updates to a loss's graph.
class Minimizer {
 public:
  Minimizer(const Tensor& loss, const Optimizer& optimizer, const MinimizeOptions& options)
      : graph_(loss.graph()), loss_(loss), optimizer_(optimizer), options_(options) {}

  Outputs run() {
    const Outputs parameters = graph_.trainable();
    if (parameters.empty()) loss_.trace().fail("there is no parameter to train");
    // The scalars come first, so that nothing stands between a gradient and its update.
    const Tensor step = graph_.step();
    graph_.update(step, step + 1);
    const Tensor done = floor_divide(step, options_.accumulate), count = (done + 1).to(f32);
    const Tensor rate = scheduled_rate(done, count);
    const Tensor shrink = 1 - rate * number(setting::weight_decay, optimizer_.weight_decay);
    if (options_.accumulate > 1) due_ = (step + 1) % options_.accumulate == 0;

    Outputs outputs{{"loss", loss_}, {"lr", rate}};
    Outputs gradients = parameters;
    for (auto& [name, tensor] : gradients) tensor = grad(loss_, tensor);
    if (due_.defined()) accumulate(gradients);
    if (options_.clip > 0) outputs.push_back({"gradient_norm", clip(gradients)});

    for (size_t i = 0; i < parameters.size(); ++i) {
      const auto& [name, parameter] = parameters[i];
      const Tensor change =
          optimizer_.change(descent(parameters[i], gradients[i].tensor, rate, count));
      const bool decays = optimizer_.weight_decay > 0 && parameter.dim() >= 2;
      update_when_due(parameter, (decays ? parameter * shrink : parameter) - change);
    }
    return outputs;
  }

 private:
  Tensor number(const char* name, double value) const {
    loss_.trace().located([&] { require_non_negative(name, value); });
    return graph_.setting(name, static_cast<float>(value));
  }

  Tensor slot(const std::string& label, const std::string& name, const Shape& shape) const {
    return graph_.state(fmt::format("optimizer.{}.{}", label, name), f32, shape, init::zeros(),
                        Role::optimizer);
  }

  void update_when_due(const Tensor& state, const Tensor& next) const {
    graph_.update(state, due_.defined() ? where(due_, next, state) : next);
  }

  Tensor scheduled_rate(const Tensor& done, const Tensor& count) const {
    const Tensor warmup = graph_.setting(setting::warmup, options_.warmup);
    const Tensor factor = options_.schedule(done, graph_.setting(setting::steps, options_.steps));
    const Tensor rate = number(setting::lr, optimizer_.lr) * factor;
    return rate * minimum(count / maximum(warmup, 1), 1);
  }

  /// Adds to a running sum that each update empties.
  Tensor running_sum(const Tensor& state, const Tensor& term) const {
    Tensor total = state + term;
    graph_.update(state, where(due_, 0, total));
    return total;
  }

  void accumulate(Outputs& gradients) const {
    const Tensor weight =
        options_.weight.defined() ? options_.weight.to(f32).reshape({}) : graph_.ones({});
    const Tensor total = running_sum(slot("accumulated", "weight", {}), weight);
    const Tensor share = 1 / where(total == 0, 1, total);
    for (auto& [name, gradient] : gradients) {
      gradient = running_sum(slot("gradient", name, gradient.shape()), gradient * weight) * share;
    }
  }

  /// Returns the norm before clipping.
  Tensor clip(Outputs& gradients) const {
    Tensor squares = graph_.zeros({});
    for (const auto& [name, gradient] : gradients) squares += sum(square(gradient));
    Tensor norm = sqrt(squares);
    const Tensor scale = minimum(number(setting::clip, options_.clip) / (norm + 1e-6), 1);
    for (auto& [name, gradient] : gradients) gradient *= scale;
    return norm;
  }

  Descent descent(const NamedTensor& parameter, const Tensor& gradient, const Tensor& rate,
                  const Tensor& count) const {
    const auto moment = [&parameter, this](const std::string& label, const auto& next) {
      const Tensor state = slot(label, parameter.name, parameter.tensor.shape());
      Tensor value = next(state);
      update_when_due(state, value);
      return value;
    };
    return {parameter.name, parameter.tensor, gradient, rate, count, moment};
  }

  Graph graph_;
  Tensor loss_;
  const Optimizer& optimizer_;
  const MinimizeOptions& options_;
  Tensor due_;  // with accumulation, whether this step updates
};

}  // namespace

Sgd::operator Optimizer() const {
  require_fraction("momentum", momentum);
  const auto change = [momentum = momentum](const Descent& d) {
    const auto next = [&](const Tensor& velocity) { return velocity * momentum + d.gradient; };
    return (momentum == 0 ? d.gradient : d.moment("momentum", next)) * d.rate;
  };
  return {lr, weight_decay, change};
}

AdamW::operator Optimizer() const {
  require_fraction("beta1", beta1);
  require_fraction("beta2", beta2);
  require_non_negative("eps", eps);
  const auto change = [*this](const Descent& d) {
    const Tensor rate = d.rate / bias_correction(beta1, d.count);
    const Tensor correction = rsqrt(bias_correction(beta2, d.count));
    const auto average = [&](const char* label, double beta, const Tensor& value) {
      const Tensor fresh = value * (1 - beta);
      return d.moment(label, [&](const Tensor& old) { return old * beta + fresh; });
    };
    const Tensor first = average("exp_avg", beta1, d.gradient);
    const Tensor second = average("exp_avg_sq", beta2, square(d.gradient));
    const Tensor deviation = sqrt(second) * correction + eps;
    return first * rate / deviation;
  };
  return {lr, weight_decay, change};
}

namespace schedule {

Schedule constant() {
  return [](const Tensor& done, const Tensor&) { return done.graph().ones({}); };
}

Schedule step() {
  return [](const Tensor& done, const Tensor& total) {
    return where(progress(done, total) < 0.5, 1.0, 0.1);
  };
}

Schedule cosine(double last) {
  return [=](const Tensor& done, const Tensor& total) {
    return (1 + cos(progress(done, total) * std::numbers::pi)) * ((1 - last) / 2) + last;
  };
}

Schedule inverse(double decay_rate) {
  require_non_negative("the decay rate", decay_rate);
  return [=](const Tensor& done, const Tensor&) {
    return 1 /
           (1 + done.graph().setting(setting::decay_rate, static_cast<float>(decay_rate)) * done);
  };
}

}  // namespace schedule

Outputs minimize(const Arg& loss, const Optimizer& optimizer, const MinimizeOptions& options) {
  const Trace& t = loss.trace();
  if (loss.numel() != 1) t.fail("the loss is {}, not a scalar", describe(loss));
  if (!optimizer.change || !options.schedule) t.fail("the optimizer or the schedule is empty");
  if (options.accumulate < 1) t.fail("accumulate is {}, below 1", options.accumulate);
  t.located([&] {
    require_non_negative("steps", static_cast<double>(options.steps));
    require_non_negative("warmup", static_cast<double>(options.warmup));
    require_non_negative("clip", options.clip);
  });
  return Minimizer(loss, optimizer, options).run();
}

}  // namespace fg
