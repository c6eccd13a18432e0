#include "passes/simplify.h"

#include "passes/simplify/deepen_sums.h"
#include "passes/simplify/merge_padding.h"
#include "passes/simplify/rewriter.h"

namespace fg::passes {

ir::Graph simplify(const ir::Graph& graph) {
  // A round counts uses as they were before it, so it may enable rules that need a single use.
  constexpr int max_rounds = 6;
  ir::Graph current = ir::without_dead_nodes(graph);
  for (int round = 0; round < max_rounds; ++round) {
    ir::Graph next = deepen_sums(merge_padding(Rewriter().run(current)));
    if (next.nodes == current.nodes) return next;
    current = std::move(next);
  }
  return current;
}

}  // namespace fg::passes
