#pragma once

#include <memory>
#include <string>
#include <vector>

#include "frontend/tensor.h"
#include "frontend/weights.h"

namespace fg {

struct NamedTensor {
  std::string name;
  Tensor tensor;
};

using Outputs = std::vector<NamedTensor>;

/// How a report shows a tensor.
enum class Watch : uint8_t {
  activation,  // f32: histograms of it and of its gradient
  attention,   // f32 [batch, ..., queries, keys]: heat maps
  classes,     // i32 [batch, ...]: the ids that label those maps
};

struct Watched {
  std::string name;
  Watch kind;
  Tensor tensor;
};

/// Names a tensor of interest, and returns it. Only a report computes anything for this.
Tensor watch(const std::string& name, const Arg& x, Watch kind = Watch::activation);

/// Records one step: the tensors made from its inputs and states, and the states' next values.
/// Copies are the same graph. Declaring a name again gives the same tensor.
class Graph {
 public:
  explicit Graph(Weights weights = Weights());
  explicit Graph(std::shared_ptr<Trace> trace) : trace_(std::move(trace)) {}

  Weights& weights() const;

  /// A tensor that the caller supplies when it runs the program.
  Tensor input(const std::string& name, DType dtype, const Shape& shape,
               Where where = Where::current()) const;
  /// A trained f32 tensor. `init` applies only if the weights do not hold it yet.
  Tensor parameter(const std::string& name, const Shape& shape, const Init& init,
                   Where where = Where::current()) const;
  /// A tensor that keeps its value between steps, until `update` gives it another.
  Tensor state(const std::string& name, DType dtype, const Shape& shape,
               const Init& init = init::zeros(), Role role = Role::buffer,
               Where where = Where::current()) const;
  /// Copies the caller's elements into the weights, as a data set or a constant table.
  Tensor table(const std::string& name, const Data& data, const Shape& shape,
               Where where = Where::current()) const;
  /// A tensor that the weights already hold.
  Tensor stored(const std::string& name, Where where = Where::current()) const;
  /// Stores an f32 or i64 scalar that programs read at run time, so that it can change for free.
  Tensor setting(const std::string& name, const Data& value, Where where = Where::current()) const;

  /// After each step `state` holds `next`. Every tensor sees the states as they were before it.
  void update(const Arg& state, const Arg& next) const;

  Tensor full(const Shape& shape, double value, DType dtype = f32,
              Where where = Where::current()) const;
  Tensor zeros(const Shape& shape, DType dtype = f32, Where where = Where::current()) const;
  Tensor ones(const Shape& shape, DType dtype = f32, Where where = Where::current()) const;
  /// 0, 1, ... count - 1, as i32.
  Tensor arange(int64_t count, Where where = Where::current()) const;
  /// Each element's position along `axis`, as i32.
  Tensor iota(const Shape& shape, int axis, Where where = Where::current()) const;

  /// The i64 count of training steps taken, which `minimize` advances.
  Tensor step() const;
  /// A new i64 scalar state that counts this graph's steps from 0.
  Tensor counter(const std::string& name, Role role = Role::data) const;
  /// Random numbers drawn from now on change with this i64 scalar, instead of with `step()`.
  void set_random_clock(const Arg& clock) const;

  /// The parameters that this graph uses and that are not frozen.
  Outputs trainable() const;
  Outputs inputs() const;
  /// What `watch` was given, in order.
  std::vector<Watched> watched() const;

  /// The step as IR: the outputs, the updates and what they depend on, before any pass.
  ir::Graph lower(const Outputs& outputs) const;

  Trace& trace() const { return *trace_; }

 private:
  std::shared_ptr<Trace> trace_;
};

}  // namespace fg
