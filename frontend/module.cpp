#include "frontend/module.h"

#include <cmath>

namespace fg {

Module Module::operator/(const std::string& child) const {
  return Module(graph_, name_.empty() ? child : name_ + "." + child);
}

Tensor Module::weight(const Shape& shape, const Init& init) const {
  return graph_.parameter((*this / "weight").name(), shape, init);
}

Tensor Module::bias(int64_t size) const {
  return graph_.parameter((*this / "bias").name(), {size}, init::zeros());
}

Tensor Module::linear(const Arg& x, int64_t outputs, double gain) const {
  const Tensor matrix = weight({outputs, x.size(-1)}, init::kaiming(gain, 1));
  return fg::linear(x, matrix, bias(outputs));
}

Tensor Module::project(const Arg& x, int64_t outputs, double gain) const {
  return fg::linear(x, weight({outputs, x.size(-1)}, init::kaiming(gain, 1)));
}

Tensor Module::conv1d(const Arg& x, int64_t outputs, int64_t taps,
                      const WindowOptions& options) const {
  const Tensor filters = weight({outputs, x.size(-2), taps}, init::kaiming(1 / std::sqrt(taps), 1));
  return fg::conv1d(x, filters, bias(outputs), options);
}

Tensor Module::embedding(const Arg& ids, int64_t rows, int64_t width) const {
  return weight({rows, width}, init::normal())[ids];
}

Tensor Module::layer_norm(const Arg& x) const {
  const Tensor scale = weight({x.size(-1)}, init::ones());
  return fg::layer_norm(x, scale, bias(x.size(-1)));
}

Tensor Module::rms_norm(const Arg& x) const {
  return fg::rms_norm(x, weight({x.size(-1)}, init::ones()));
}

Tensor Module::batch_norm(const Arg& x, const BatchNormOptions& options) const {
  const Shape features{x.size(-1)};
  const Tensor scale = weight(features, init::ones()), shift = bias(x.size(-1));
  const Tensor average = graph_.state((*this / "running_mean").name(), f32, features);
  const Tensor variance = graph_.state((*this / "running_var").name(), f32, features, init::ones());
  return fg::batch_norm(x, average, variance, scale, shift, options);
}

}  // namespace fg
