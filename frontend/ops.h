// Functions of tensors, with PyTorch's names and NumPy's broadcasting. Mixed dtypes become the
// later of bool, i32, u32, i64 and f32.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>
#include <vector>

#include "frontend/tensor.h"

namespace fg {

// Arithmetic. Integers wrap.

Tensor operator-(const Arg& x);
Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
/// True division: the result is f32.
Tensor operator/(const Operand& a, const Operand& b);
/// Rounds down, as Python's `//` does. Integers stay integers.
Tensor floor_divide(const Operand& a, const Operand& b);
/// Of integers. The result has the divisor's sign.
Tensor operator%(const Operand& a, const Operand& b);
Tensor& operator+=(Tensor& a, const Operand& b);
Tensor& operator-=(Tensor& a, const Operand& b);
Tensor& operator*=(Tensor& a, const Operand& b);
Tensor& operator/=(Tensor& a, const Operand& b);

Tensor abs(const Arg& x);
Tensor sign(const Arg& x);
Tensor square(const Arg& x);
Tensor exp(const Arg& x);
Tensor log(const Arg& x);
Tensor sqrt(const Arg& x);
Tensor rsqrt(const Arg& x);
Tensor tanh(const Arg& x);
Tensor erf(const Arg& x);
Tensor sin(const Arg& x);
Tensor cos(const Arg& x);
Tensor floor(const Arg& x);
/// The base may be negative only if the exponent is a whole number, and not a tensor.
Tensor pow(const Operand& base, const Operand& exponent);
Tensor maximum(const Operand& a, const Operand& b);
Tensor minimum(const Operand& a, const Operand& b);
Tensor clamp(const Arg& x, const Operand& low, const Operand& high);
/// from + share * (to - from).
Tensor lerp(const Arg& from, const Arg& to, const Operand& share);

// Comparisons give bool. The bit operations are logical on bool.

Tensor operator==(const Operand& a, const Operand& b);
Tensor operator!=(const Operand& a, const Operand& b);
Tensor operator<(const Operand& a, const Operand& b);
Tensor operator<=(const Operand& a, const Operand& b);
Tensor operator>(const Operand& a, const Operand& b);
Tensor operator>=(const Operand& a, const Operand& b);
Tensor operator~(const Arg& x);
Tensor operator&(const Operand& a, const Operand& b);
Tensor operator|(const Operand& a, const Operand& b);
Tensor operator^(const Operand& a, const Operand& b);
Tensor operator<<(const Operand& a, const Operand& b);
Tensor operator>>(const Operand& a, const Operand& b);
Tensor where(const Arg& condition, const Operand& if_true, const Operand& if_false);

// Reductions. Bools are summed as i32.

Tensor sum(const Arg& x, const Axes& axes = {}, bool keepdim = false);
Tensor mean(const Arg& x, const Axes& axes = {}, bool keepdim = false);
/// The squared deviations over n - correction.
Tensor var(const Arg& x, const Axes& axes = {}, bool keepdim = false, int correction = 1);
Tensor amax(const Arg& x, const Axes& axes = {}, bool keepdim = false);
Tensor amin(const Arg& x, const Axes& axes = {}, bool keepdim = false);
Tensor logsumexp(const Arg& x, const Axes& axes = {}, bool keepdim = false);
/// The first position of the greatest element, as i32.
Tensor argmax(const Arg& x, int axis = -1, bool keepdim = false);
struct TopK {
  Tensor values, indices;
};
/// The `k` greatest elements along `axis`, greatest first, and of equal ones the earliest. It takes
/// `k` passes.
TopK topk(const Arg& x, int64_t k, int axis = -1);
/// The Euclidean length.
Tensor norm(const Arg& x, const Axes& axes = {}, bool keepdim = false);
Tensor cumsum(const Arg& x, int axis = -1);

// Products.

/// NumPy's: the last two axes are matrices, and the others broadcast.
Tensor matmul(const Arg& a, const Arg& b);
/// As in "bik,bjk->bij" or "...k,jk->...j". The arrow is required; no term repeats a letter.
Tensor einsum(std::string_view equation, const Arg& a, const Arg& b);

// Joining and cutting.

Tensor cat(const std::vector<Tensor>& parts, int axis = 0, Where where = Where::current());
Tensor stack(const std::vector<Tensor>& parts, int axis = 0, Where where = Where::current());
std::vector<Tensor> split(const Arg& x, const std::vector<int64_t>& sizes, int axis = 0);
/// `count` equal parts.
std::vector<Tensor> chunk(const Arg& x, int64_t count, int axis = 0);
/// The same, to be named at once: `auto [q, k, v] = chunk<3>(x, -1)`.
template <size_t Count>
std::array<Tensor, Count> chunk(const Arg& x, int axis = 0) {
  std::array<Tensor, Count> parts;
  std::ranges::move(chunk(x, Count, axis), parts.begin());
  return parts;
}
/// Each position along `axis`, without that axis.
std::vector<Tensor> unbind(const Arg& x, int axis = 0);
Tensor pad(const Arg& x, int axis, int64_t before, int64_t after, double value = 0);

struct WindowOptions {
  /// From one window to the next.
  int64_t stride = 1;
  /// Zeros at each end of the axis.
  int64_t padding = 0;
  /// From one element of a window to the next.
  int64_t dilation = 1;
};

/// Windows of `size` elements along `axis`. A new last axis runs over each window.
Tensor unfold(const Arg& x, int axis, int64_t size, const WindowOptions& options = {});

// Indexing. An id that is out of range fails the step, before it has changed any state.

/// `ids` as i32, each of which must be in [0, bound).
Tensor check_ids(const Arg& ids, int64_t bound);
/// The positions `ids` along `axis`, which gives way to their shape.
Tensor index_select(const Arg& x, int axis, const Arg& ids);
/// NumPy's: `ids` has the rank of `x`, and picks along `axis` only.
Tensor take_along_axis(const Arg& x, const Arg& ids, int axis);
/// `x` with `rows` added at, or written to, the positions `ids` along `axis`.
Tensor index_add(const Arg& x, int axis, const Arg& ids, const Arg& rows);
Tensor index_copy(const Arg& x, int axis, const Arg& ids, const Arg& rows);
/// f32, with a new last axis.
Tensor one_hot(const Arg& ids, int64_t classes);

// Ranks.

/// `x`, marked so that `Parallel::data` shares out its axis 0 instead of the inputs'.
Tensor as_batch(const Arg& x);

// Derivatives.

/// The gradient of the scalar `y` with respect to any f32 tensor, intermediate ones too.
Tensor grad(const Arg& y, const Arg& x);
std::vector<Tensor> grad(const Arg& y, const std::vector<Tensor>& xs);

}  // namespace fg
