// The graph IR's text form. A statement is one of
//
//   %name = op [%operand, ...] [number] ["text"] [[integer, ...]] [: type]
//   output "name" = %value
//   update %state = %value
//
// The type may be left out where the operands decide it.
#pragma once

#include <string>
#include <string_view>

#include "ir/graph.h"

namespace fg::ir {

/// One statement, without a line end.
std::string to_string(const Graph& graph, NodeId id);
std::string to_string(const Graph& graph);

/// The result is verified.
Graph parse_graph(std::string_view text);

}  // namespace fg::ir
