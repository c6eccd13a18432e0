#pragma once

#include <memory>

#include "runtime/ranks.h"

namespace fg::runtime {

/// Takes this process's share of the host's cores and starts Open MPI, which may happen only once.
/// Null if mpirun did not start this process, or started no other.
std::shared_ptr<Ranks> join_launched_ranks();

}  // namespace fg::runtime
