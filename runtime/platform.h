// Everything that fusegrad asks of the operating system beyond the standard library.
#pragma once

#include <cstdint>

namespace fg::runtime {

/// The cores that this process may use: its affinity mask, capped by its cgroup's CPU quota.
int usable_cores();

/// Bytes of data cache. The first two levels are for one core.
struct CacheSizes {
  int64_t l1 = 0, l2 = 0, l3 = 0;
};

CacheSizes cache_sizes();

}  // namespace fg::runtime
