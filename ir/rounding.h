#pragma once

#include <cstdint>

namespace fg::ir {

/// How many steps it takes to cover a size, which is not negative.
constexpr int64_t ceil_divide(int64_t size, int64_t step) { return (size + step - 1) / step; }

constexpr int64_t round_up(int64_t size, int64_t step) { return ceil_divide(size, step) * step; }

}  // namespace fg::ir
