// The ways in which a vector's lanes can lie in memory. The passes price what the emitters build.
#pragma once

#include <cstdint>

namespace fg::ir {

/// Lanes this close together are shuffled out of a few whole vectors, or into them.
constexpr bool is_short_stride(int64_t stride, int lanes) {
  return stride >= 2 && stride <= lanes / 2;
}

/// Lanes that lie further apart are transposed in squares, if they are contiguous along another
/// axis that is long enough.
constexpr bool fills_a_square(int64_t length, int lanes) { return 2 * length > lanes; }

}  // namespace fg::ir
