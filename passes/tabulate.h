#pragma once

#include <optional>
#include <set>

#include "ir/builder.h"

namespace fg::passes {

/// The value `table[ids]`.
struct Lookup {
  ir::NodeId table = 0, ids = 0;
};

/// If `x` is a gather, or treats each row of one alike and on its own, as a normalization does:
/// adds the nodes that do that to the table instead. It does not look past the `opaque` nodes.
std::optional<Lookup> tabulate(ir::Builder& builder, ir::NodeId x,
                               const std::set<ir::NodeId>& opaque);

}  // namespace fg::passes
