#include "passes/stacking.h"

#include "ir/verify.h"

namespace fg::passes {

std::optional<char> stacking_letter(const ir::Graph& graph, ir::NodeId contraction, size_t count) {
  const ir::Node& node = graph[contraction];
  if (count < fewest_stacked) return std::nullopt;
  for (const ir::NodeId id : {contraction, node.operands[0], node.operands[1]}) {
    const ir::Type& type = graph[id].type;
    if (type.shape.size() == ir::max_rank || type.elements() > ir::max_elements / count) {
      return std::nullopt;
    }
  }
  return ir::einsum_letters[ir::einsum_letters.find_first_not_of(node.text)];
}

ir::NodeId stack(ir::Builder& builder, std::vector<ir::NodeId> parts) {
  ir::Shape layer = builder.shape(parts[0]);
  layer.insert(layer.begin(), 1);
  for (ir::NodeId& part : parts) part = builder.reshape(part, layer);
  return builder.concat(std::move(parts), 0);
}

}  // namespace fg::passes
