#pragma once

#include <fusegrad/fusegrad.h>
#include <gmock/gmock.h>

#include <vector>

namespace fg::testing {

using Floats = std::vector<float>;
using Ints = std::vector<int32_t>;

inline auto near(const Floats& expected, float tolerance = 1e-5F) {
  return ::testing::Pointwise(::testing::NanSensitiveFloatNear(tolerance), expected);
}

/// Runs a test in the interpreter, and compiled with and without fusion.
class OnEachBackend : public ::testing::TestWithParam<CompileOptions> {
 protected:
  Program build(const Outputs& outputs) const { return compile(outputs, GetParam()); }

  /// After one step, which also applies the graph's updates.
  Floats values(const Tensor& x) const { return build({{"x", x.to(f32)}})().front().to_vector(); }

  template <class T = float>
  Tensor given(const std::vector<T>& elements, const Shape& shape = {-1}) {
    return g.table("given" + std::to_string(tables_++), elements, {std::ssize(elements)})
        .reshape(shape);
  }

  Tensor normal(const std::string& name, const Shape& shape) const {
    return g.parameter(name, shape, init::normal());
  }

  Graph g;

 private:
  int tables_ = 0;
};

inline auto each_backend() {
  return ::testing::Values(CompileOptions{.device = Device::interpreter},
                           CompileOptions{.fusion = true, .threads = 2},
                           CompileOptions{.fusion = false, .threads = 2});
}

inline std::string backend_name(const ::testing::TestParamInfo<CompileOptions>& info) {
  if (info.param.device == Device::interpreter) return "interpreter";
  return info.param.fusion ? "fused" : "unfused";
}

}  // namespace fg::testing
