#include "training/apply.h"

#include <algorithm>

#include "frontend/ops.h"
#include "training/buckets.h"

namespace fg::training {

void for_each_batch(int64_t count, int64_t batch,
                    const std::function<void(std::span<const int32_t>, int64_t)>& visit) {
  std::vector<int32_t> indices(batch);
  for (int64_t first = 0; first < count; first += batch) {
    for (int64_t row = 0; row < batch; ++row) indices[row] = std::min(first + row, count - 1);
    visit(indices, std::min(batch, count - first));
  }
}

Array apply_to_all(Network& network, const Inputs& inputs,
                   const std::function<Tensor(const Input&)>& forward) {
  std::optional<Array> all;
  for (const std::vector<int32_t>& members : length_octaves(inputs.lengths())) {
    int64_t longest = 0;
    for (const int32_t index : members) longest = std::max(longest, inputs.length(index));
    std::vector<int32_t> indices(std::min(std::ssize(members), inputs_at_once));
    const Outputs outputs = network.trace([&](const Graph& graph) {
      const Tensor chosen = graph.input("indices", i32, {std::ssize(indices)});
      return Outputs{
          {"rows", forward(inputs.gather(chosen, longest, network.settings(), Phase::scoring))}};
    });
    const int64_t width = outputs.front().tensor.size(1);
    if (!all) all.emplace(Type{f32, {inputs.size(), width}});

    Program program = compile(outputs, compile_options(network.settings()));
    const auto apply = [&](std::span<const int32_t> places, int64_t count) {
      std::ranges::transform(places, indices.begin(), [&](int32_t at) { return members[at]; });
      const std::span<const float> rows = program({{"indices", indices}}).front().span();
      for (int64_t row = 0; row < count; ++row) {
        std::copy_n(&rows[row * width], width, &all->span()[indices[row] * width]);
      }
    };
    for_each_batch(std::ssize(members), std::ssize(indices), apply);
  }
  return all.value();
}

}  // namespace fg::training
