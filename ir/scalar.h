#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "ir/ops.h"
#include "ir/types.h"

namespace fg::ir {

/// One element, in the interpreter's precision. The dtype says which field counts; the other is 0.
struct Scalar {
  double real = 0;      // f32
  int64_t integer = 0;  // every other dtype

  /// Compares bits, so NaN equals itself and 0 differs from -0.
  bool operator==(const Scalar& other) const;
};

/// `value` as an element of `dtype`; an f32 is rounded to float.
Scalar scalar_of(DType dtype, double value);

/// The meaning of every elementwise op. `from` is the dtype of the last operand.
Scalar evaluate(Op op, DType result, DType from, std::span<const Scalar> operands);

/// The value that leaves a reduction unchanged.
Scalar identity_of(Op reduction, DType dtype);

/// The shortest text that parses back to the same element.
std::string to_string(Scalar value, DType dtype);

}  // namespace fg::ir
