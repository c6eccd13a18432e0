// Layers that declare their own parameters, under PyTorch's names and in its shapes.
#pragma once

#include <string>

#include "frontend/graph.h"
#include "frontend/nn.h"

namespace fg {

/// A place in a model's tree of names: `(Module(graph) / "h" / 0 / "ln_1").layer_norm(x)` declares
/// "h.0.ln_1.weight" and "h.0.ln_1.bias".
class Module {
 public:
  explicit Module(Graph graph, std::string name = "")
      : graph_(std::move(graph)), name_(std::move(name)) {}

  Module operator/(const std::string& child) const;
  Module operator/(int64_t index) const { return *this / std::to_string(index); }
  const std::string& name() const { return name_; }

  Tensor weight(const Shape& shape, const Init& init) const;
  Tensor bias(int64_t size) const;

  /// The weight starts with a deviation of gain / sqrt(inputs), and the bias at zero.
  Tensor linear(const Arg& x, int64_t outputs, double gain = 1) const;
  /// The same without a bias.
  Tensor project(const Arg& x, int64_t outputs, double gain = 1) const;
  Tensor conv1d(const Arg& x, int64_t outputs, int64_t taps,
                const WindowOptions& options = {}) const;
  /// The table starts standard normal.
  Tensor embedding(const Arg& ids, int64_t rows, int64_t width) const;

  Tensor layer_norm(const Arg& x) const;
  Tensor rms_norm(const Arg& x) const;
  /// Also declares the buffers "running_mean" and "running_var".
  Tensor batch_norm(const Arg& x, const BatchNormOptions& options = {}) const;

 private:
  Graph graph_;
  std::string name_;
};

}  // namespace fg
