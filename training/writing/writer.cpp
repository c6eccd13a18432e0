#include "training/writing/writer.h"

#include <algorithm>
#include <bit>

#include "frontend/nn.h"
#include "training/buckets.h"
#include "training/language/sequences.h"

namespace fg::training {
namespace {

/// Enough rows for efficient products, and few enough that their caches stay near the core.
constexpr int64_t rows_at_once = 64;
constexpr uint64_t least_padded_length = 16;

}  // namespace

Writer::Writer(Network& network, const WritingModel& model, const Inputs& inputs,
               const Sizes& sizes)
    : network_(network),
      model_(model),
      inputs_(inputs),
      sizes_(sizes),
      batch_(std::clamp<int64_t>(rows_at_once / sizes.width, 1, inputs.size())),
      rows_(batch_ * sizes.width) {}

Input Writer::source(const Graph& graph, int64_t longest) const {
  return inputs_.gather(graph.input("indices", i32, {batch_}), longest, network_.settings(),
                        Phase::scoring);
}

Tensor Writer::held(const std::string& name, const Tensor& x) const {
  Shape shape = x.shape();
  shape[0] = rows_;
  return x.graph().state(fmt::format("held.{}.{}", ir::to_string(shape), name), x.dtype(), shape,
                         init::zeros(), Role::data);
}

/// Nothing needs this graph's logits, so only the work on the source is compiled.
Outputs Writer::trace_reading(const Graph& graph, int64_t longest) const {
  const Tensor owners = floor_divide(graph.arange(rows_), sizes_.width);
  const auto hold = [&](const std::string& name, const Tensor& x) {
    graph.update(held(name, x), x[owners]);
    return x;
  };
  const Tokens opening{graph.zeros({batch_, 1}, i32), sizes_.vocabulary, network_.settings()};
  model_({whole_sequence(opening), source(graph, longest), hold});
  return {{"owners", owners}};
}

/// And here nothing needs the source.
Outputs Writer::trace_step(const Graph& graph, int64_t longest) const {
  const Tokens last{graph.input("tokens", i32, {rows_, 1}), sizes_.vocabulary, network_.settings()};
  const Tensor parents = sizes_.width > 1 ? graph.input("parents", i32, {rows_}) : Tensor();
  const Sequence sequence =
      cached_sequence(last, graph.input("position", i32, {}), sizes_.limit, parents);
  const Tensor logits =
      model_({sequence, source(graph, longest), std::bind_front(&Writer::held, this)});
  return {{"predictions", log_softmax(logits)}};
}

Writer::Programs& Writer::programs_for(int64_t longest) {
  const auto compiled = [&](auto trace) {
    return compile(network_.trace([&](const Graph& g) { return (this->*trace)(g, longest); }),
                   compile_options(network_.settings()));
  };
  if (!programs_.contains(longest)) {
    programs_.emplace(longest,
                      Programs{compiled(&Writer::trace_reading), compiled(&Writer::trace_step)});
  }
  return programs_.at(longest);
}

Extend Writer::start(std::span<const int32_t> indices) {
  uint64_t longest = least_padded_length;
  for (const int32_t index : indices) longest = std::max<uint64_t>(longest, inputs_.length(index));
  Programs& programs = programs_for(std::bit_ceil(longest));
  programs.read({{"indices", indices}});
  programs.step.feed("indices", indices);
  return [this, &programs, position = 0](std::span<const int32_t> parents,
                                         std::span<const int32_t> tokens) mutable {
    if (sizes_.width > 1) programs.step.feed("parents", parents);
    return programs.step({{"tokens", tokens}, {"position", position++}}).front().span();
  };
}

std::vector<Hypothesis> Writer::search() {
  // Inputs of one length need little padding, and their texts tend to end together.
  std::vector<int64_t> lengths(inputs_.size());
  for (int64_t index = 0; index < inputs_.size(); ++index) lengths[index] = inputs_.length(index);
  std::vector<int32_t> order = shortest_first(lengths);
  while (order.size() % batch_ != 0) order.push_back(order.back());

  std::vector<Hypothesis> texts(inputs_.size());
  for (size_t first = 0; first < order.size(); first += batch_) {
    const std::span indices = std::span(order).subspan(first, batch_);
    std::vector<Hypothesis> found = beam_search(batch_, sizes_.width, sizes_.limit, start(indices));
    for (int64_t i = 0; i < batch_; ++i) texts[indices[i]] = std::move(found[i]);
  }
  return texts;
}

}  // namespace fg::training
