// Causal models, which predict the token after each of a sequence at once.
#include <algorithm>
#include <bit>

#include "frontend/ops.h"
#include "ir/rounding.h"
#include "training/language/language_task.h"
#include "training/language/sequences.h"

namespace fg::training {
namespace {

struct SequenceModel {
  std::function<Prediction(const Sequence&)> forward;
  TokenLoss loss;
};

/// An example is an item, or else a window: at any token in training, and side by side in scoring.
class SequenceSet : public TokenSet {
 public:
  SequenceSet(NamedCorpus text, SequenceModel model)
      : TokenSet(std::move(text)),
        model_(std::move(model)),
        longest_(has_items() ? corpus().longest_item() : 0) {}

  int64_t examples(const Settings& settings, Phase phase) const override {
    const int64_t time = length(settings, phase);
    if (has_items()) return corpus().items();
    return phase == Phase::training ? corpus().size() - time : ir::ceil_divide(targets(), time);
  }

  Losses trace(const Tensor& indices, const Settings& settings, Phase phase) const override {
    const Graph graph = indices.graph();
    const int64_t time = length(settings, phase);
    Tensor first = indices.unsqueeze(1), last;  // places; only a padded example has a last
    if (has_items()) {
      const Tensor boundaries = boundary_table(graph);
      last = boundaries[first + 1];
      first = boundaries[first];
    } else if (phase == Phase::scoring) {
      last = graph.full({}, targets(), i32);
      first = first * time;
    }
    const Tensor places = first + graph.arange(time);
    const auto at = [&](const Tensor& x) {
      return stream(graph)[last.defined() ? minimum(x, last) : x];
    };
    const Tokens input = input_of(at(places), settings, phase);
    Losses losses = losses_of(model_.forward(whole_sequence(input)), at(places + 1), model_.loss,
                              settings, phase);
    if (last.defined()) losses.counted = places < last;
    return losses;
  }

 private:
  /// The tokens of an example, padding included.
  int64_t length(const Settings& settings, Phase phase) const {
    const int64_t context = context_of(settings);
    if (!has_items()) {
      require_tokens(phase == Phase::training ? context + 1 : 2, context);
      return std::min(context, targets());
    }
    const int64_t tokens = std::ssize(corpus().item(longest_));
    if (tokens >= context) {
      fail(
          "{}:{}: this item has {} tokens, and --context {} holds at most {}; raise that, or use "
          "--format text for running text",
          corpus().source, corpus().lines[longest_], tokens, context, context - 1);
    }
    return tokens + 1;
  }

  Tensor boundary_table(const Graph& graph) const {
    const std::vector<int32_t>& boundaries = corpus().boundaries;
    return graph.table(name() + ".boundaries", boundaries, {std::ssize(boundaries)});
  }

  SequenceModel model_;
  int64_t longest_;
};

/// Keeps what the model remembers in caches, so that a token costs one position's work. When they
/// are full it starts over with the latter half of the context.
class CachedPredictor : public Predictor {
 public:
  CachedPredictor(Network& network, const SequenceModel& model, int64_t vocabulary,
                  const Workload& work)
      : network_(network),
        model_(model),
        vocabulary_(vocabulary),
        batch_(work.batch),
        capacity_(bucket(work.length, context_of(network.settings()))) {}

  std::span<const float> next(const Histories& histories) override {
    const int64_t length = std::ssize(histories.front());
    const bool continues = seen_ > 0 && length == seen_ + 1;
    seen_ = length;
    if (continues && cached_ < capacity_) return feed(histories, 1);
    cached_ = 0;
    return feed(histories, continues ? (capacity_ + 1) / 2 : std::min(length, capacity_));
  }

 private:
  /// Sizes are rounded up so that few programs serve them all.
  static int64_t bucket(int64_t size, int64_t most) {
    return std::min<int64_t>(std::bit_ceil<uint64_t>(size), most);
  }

  /// Shows the model the last `count` tokens. Padding follows them, and is overwritten later.
  std::span<const float> feed(const Histories& histories, int64_t count) {
    const int64_t time = bucket(count, capacity_);
    std::vector<int32_t> ids(batch_ * time);
    for (int64_t row = 0; row < batch_; ++row) {
      std::ranges::copy(std::span(histories[row]).last(count), ids.begin() + row * time);
    }
    Program& program = network_.program(fmt::format("decode {} {} {}", batch_, capacity_, time),
                                        [&](const Graph& graph) { return trace(graph, time); });
    const auto start = static_cast<int32_t>(cached_), last = static_cast<int32_t>(count - 1);
    cached_ += count;
    return program({{"ids", ids}, {"start", start}, {"last", last}}).front().span();
  }

  Outputs trace(const Graph& graph, int64_t time) const {
    const Tokens tokens{graph.input("ids", i32, {batch_, time}), vocabulary_, network_.settings()};
    Sequence sequence = cached_sequence(tokens, graph.input("start", i32, {}), capacity_);
    const Tensor last = graph.input("last", i32, {1});
    sequence.wanted = [&](const Tensor& x) {
      return x.size(1) == 1 ? x : index_select(x, 1, last);
    };
    return {{"logits", sequence.wanted(model_.forward(sequence).logits)}};
  }

  Network& network_;
  const SequenceModel& model_;
  int64_t vocabulary_, batch_, capacity_;
  int64_t seen_ = 0;    // the length of the histories at the last call
  int64_t cached_ = 0;  // the positions that are filled
};

class SequenceTask : public TracedTask {
 public:
  SequenceTask(const std::optional<Record>& vocabulary, SequenceModel model)
      : TracedTask(vocabulary), model_(std::move(model)) {}

  std::unique_ptr<Predictor> predictor(Network& network, const Workload& work) const override {
    return std::make_unique<CachedPredictor>(network, model_, vocabulary_size(), work);
  }

 private:
  std::unique_ptr<Dataset> dataset(NamedCorpus text) const override {
    return std::make_unique<SequenceSet>(std::move(text), model_);
  }

  Prediction apply(const Tokens& tokens) const override {
    return model_.forward(whole_sequence(tokens));
  }
  TokenLoss training_loss() const override { return model_.loss; }

  Decoding decode_one(const Tokens& token, const Tensor& position) const override {
    const int64_t context = context_of(token.settings);
    return {model_.forward(cached_sequence(token, position, context)).logits, context};
  }

  SequenceModel model_;
};

}  // namespace
}  // namespace fg::training

namespace fg {

Objective every_next_token(std::function<Prediction(const Sequence&)> forward, TokenLoss loss) {
  const training::SequenceModel model{std::move(forward), std::move(loss)};
  return training::language_objective([model](const std::optional<Record>& vocabulary) {
    return std::make_unique<training::SequenceTask>(vocabulary, model);
  });
}

}  // namespace fg
