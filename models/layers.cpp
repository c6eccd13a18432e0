#include "models/layers.h"

#include "frontend/nn.h"

namespace fg::models {

Module Module::operator/(const std::string& child) const {
  return Module(graph_, name_.empty() ? child : name_ + "." + child);
}

Tensor Module::weight(const Shape& shape, const Init& init) const {
  return graph_.parameter((*this / "weight").name(), shape, init);
}

Tensor Module::bias(int64_t size) const {
  return graph_.parameter((*this / "bias").name(), {size}, init::zeros());
}

Tensor Module::linear(const Tensor& x, int64_t outputs, double gain) const {
  const Tensor matrix = weight({outputs, x.size(-1)}, init::kaiming(gain, 1));
  return fg::linear(x, matrix, bias(outputs));
}

Tensor Module::layer_norm(const Tensor& x) const {
  const Tensor scale = weight({x.size(-1)}, init::ones());
  return fg::layer_norm(x, scale, bias(x.size(-1)));
}

}  // namespace fg::models
