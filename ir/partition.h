// How one axis of a step is dealt out to processes.
#pragma once

#include <algorithm>
#include <cstdint>

namespace fg::ir {

enum class Parallel : uint8_t {
  none,        // each rank computes the whole step
  data,        // each rank takes some of the batch
  parameters,  // each rank takes some of the classes, and keeps only their weights
};

/// A run of positions along an axis. It may be empty.
struct Share {
  int64_t first = 0, count = 0;
};

struct Partition {
  Parallel parallel = Parallel::none;
  int rank = 0, ranks = 1;

  /// Counts differ by one at most, and the first ranks have the larger ones.
  Share share_of(int64_t size) const {
    const int64_t each = size / ranks, extra = size % ranks;
    return {rank * each + std::min<int64_t>(rank, extra), each + (rank < extra ? 1 : 0)};
  }

  /// No tensor is empty, so a rank that has no share computes the first position over again, and
  /// its results do not count.
  Share computed_share_of(int64_t size) const {
    return share_of(size).count > 0 ? share_of(size) : Share{0, 1};
  }
};

}  // namespace fg::ir
