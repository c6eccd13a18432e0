// Transcendental functions of f32 scalars or vectors, inline and without branches. Each is within
// 1e-6 of the true value, relative to it (absolute for sin and cos), and right at infinities and
// NaN.
#pragma once

#include "codegen/builder.h"

namespace fg::codegen {

/// Results below 2e-38 are 0.
Value* emit_exp(Builder& b, Value* x);
Value* emit_log(Builder& b, Value* x);
Value* emit_tanh(Builder& b, Value* x);
Value* emit_erf(Builder& b, Value* x);
/// Accurate for |x| up to 1e9, where neighbouring floats are already ten periods apart.
Value* emit_sin(Builder& b, Value* x);
Value* emit_cos(Builder& b, Value* x);

}  // namespace fg::codegen
