#include "training/language/sequences.h"

#include "frontend/ops.h"

namespace fg::training {

Tensor keep_nothing(const std::string& /*name*/, const Tensor& x) { return x; }

Sequence whole_sequence(const Tokens& tokens) {
  const Tensor positions = tokens.graph().arange(tokens.ids.size(1));
  return {tokens, positions, positions, keep_nothing, [](const Tensor& x) { return x; }};
}

Sequence cached_sequence(const Tokens& tokens, const Tensor& start, int64_t capacity,
                         const Tensor& parents) {
  const Graph graph = tokens.graph();
  const Tensor positions = start + graph.arange(tokens.ids.size(1));
  // Time is a cache's first axis, so that a token's entries are one row.
  const auto remember = [=](const std::string& name, const Tensor& x) {
    const Tensor rows = x.transpose(0, 1);
    Shape shape = rows.shape();
    shape[0] = capacity;
    const Tensor cache = graph.state(fmt::format("cache.{}x{}.{}", x.size(0), capacity, name),
                                     x.dtype(), shape, init::zeros(), Role::data);
    const Tensor earlier = parents.defined() ? index_select(cache, 1, parents) : cache;
    const Tensor filled = index_copy(earlier, 0, positions, rows);
    graph.update(cache, filled);
    return filled.transpose(0, 1);
  };
  return {tokens, positions, graph.arange(capacity), remember, [](const Tensor& x) { return x; }};
}

}  // namespace fg::training
