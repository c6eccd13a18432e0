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
constexpr int64_t least_room = 64;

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
Outputs Writer::trace_reading(const Graph& graph, const Room& room) const {
  const Tensor owners = floor_divide(graph.arange(rows_), sizes_.width);
  const auto hold = [&](const std::string& name, const Tensor& x) {
    graph.update(held(name, x), x[owners]);
    return x;
  };
  const Tokens opening{graph.zeros({batch_, 1}, i32), sizes_.vocabulary, network_.settings()};
  model_({whole_sequence(opening), source(graph, room.input), hold});
  return {{"owners", owners}};
}

/// And here nothing needs the source.
Outputs Writer::trace_step(const Graph& graph, const Room& room) const {
  const Tokens last{graph.input("tokens", i32, {rows_, 1}), sizes_.vocabulary, network_.settings()};
  const Tensor parents = sizes_.width > 1 ? graph.input("parents", i32, {rows_}) : Tensor();
  const Sequence sequence =
      cached_sequence(last, graph.input("position", i32, {}), room.text, parents);
  const Tensor logits =
      model_({sequence, source(graph, room.input), std::bind_front(&Writer::held, this)});
  return {{"predictions", log_softmax(logits)}};
}

Writer::Programs& Writer::programs_for(const Room& room) {
  const auto compiled = [&](auto trace) {
    return compile(network_.trace([&](const Graph& g) { return (this->*trace)(g, room); }),
                   compile_options(network_.settings()));
  };
  if (!programs_.contains(room)) {
    programs_.emplace(room,
                      Programs{compiled(&Writer::trace_reading), compiled(&Writer::trace_step)});
  }
  return programs_.at(room);
}

int64_t Writer::padded_length(std::span<const int32_t> indices) const {
  uint64_t longest = least_padded_length;
  for (const int32_t index : indices) longest = std::max<uint64_t>(longest, inputs_.length(index));
  return std::bit_ceil(longest);
}

Extend Writer::start(std::span<const int32_t> indices, int64_t limit) {
  Programs& programs = programs_for({padded_length(indices), limit});
  programs.read({{"indices", indices}});
  programs.step.feed("indices", indices);
  return [this, &programs, position = 0](std::span<const int32_t> parents,
                                         std::span<const int32_t> tokens) mutable {
    if (sizes_.width > 1) programs.step.feed("parents", parents);
    return programs.step({{"tokens", tokens}, {"position", position++}}).front().span();
  };
}

/// A step's work grows with its cache, and the limit may stem from one very long text. So this
/// starts with a small cache, and starts over if that runs out.
std::vector<Hypothesis> Writer::search(std::span<const int32_t> indices) {
  for (int64_t room = std::max(least_room, 2 * padded_length(indices));; room *= 4) {
    const int64_t limit = std::min(room, sizes_.limit);
    std::vector<Hypothesis> found = beam_search(batch_, sizes_.width, limit, start(indices, limit));
    if (limit == sizes_.limit || std::ranges::all_of(found, &Hypothesis::is_final)) return found;
  }
}

std::vector<Hypothesis> Writer::search() {
  // Inputs of one length need little padding, and their texts tend to end together.
  std::vector<int32_t> order = shortest_first(inputs_.lengths());
  while (order.size() % batch_ != 0) order.push_back(order.back());

  std::vector<Hypothesis> texts(inputs_.size());
  for (size_t first = 0; first < order.size(); first += batch_) {
    const std::span indices = std::span(order).subspan(first, batch_);
    std::vector<Hypothesis> found = search(indices);
    for (int64_t i = 0; i < batch_; ++i) texts[indices[i]] = std::move(found[i]);
  }
  return texts;
}

}  // namespace fg::training
