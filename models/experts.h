// A mixture of experts in place of a block's MLP (Shazeer et al., 2017; Fedus et al., 2021).
#pragma once

#include <functional>

#include "frontend/module.h"
#include "training/options.h"

namespace fg::models {

/// Declares and applies the linear layer of that name.
using Linear =
    std::function<Tensor(const std::string& name, const Tensor& x, int64_t outputs, double gain)>;
/// A function of each row of x, built from the linear layers that it is given.
using RowFunction = std::function<Tensor(const Linear& linear, const Tensor& x)>;

/// --experts, --active-experts and --balance.
Options expert_options();
void settle_experts(Settings& settings);

/// The experts of all of a model's blocks.
class Experts {
 public:
  explicit Experts(const Settings& settings);

  /// Each token goes to the copies of `expert` that its router scores highest.
  Tensor operator()(const Module& module, const Tensor& x, const RowFunction& expert);
  /// What training adds to the loss, so that the routers keep every expert in use.
  Tensor penalty() const;

 private:
  int64_t count_, active_;
  double balance_;
  std::vector<Tensor> imbalances_;  // one for each block: 1 if its experts are used evenly
};

}  // namespace fg::models
