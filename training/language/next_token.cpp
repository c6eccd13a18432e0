// Models that see a fixed number of tokens and predict one.
#include <algorithm>

#include "frontend/ops.h"
#include "training/language/generate.h"

namespace fg::training {
namespace {

struct WindowModel {
  std::function<Prediction(const Tokens&)> forward;
  TokenLoss loss;
};

/// An example is one target with the tokens before it.
class WindowSet : public TokenSet {
 public:
  WindowSet(NamedCorpus text, WindowModel model)
      : TokenSet(std::move(text)), model_(std::move(model)) {}

  int64_t examples(const Settings& settings, Phase /*phase*/) const override {
    return corpus().size() - first_target(context_of(settings));
  }

  Losses trace(const Tensor& indices, const Settings& settings, Phase phase) const override {
    const Graph graph = indices.graph();
    const int64_t context = context_of(settings);
    const Tensor targets = indices + first_target(context);
    const Tensor places = targets.unsqueeze(1) + (graph.arange(context) - context);
    const Tensor tokens = stream(graph);
    const Tensor ids = has_items() ? within_item(tokens[maximum(places, 0)]) : tokens[places];
    const Tokens input = input_of(ids, settings, phase);
    return losses_of(model_.forward(input), tokens[targets], model_.loss, settings, phase);
  }

 private:
  /// Whatever lies before an item reads as the boundary that opens it.
  Tensor within_item(const Tensor& ids) const {
    const int32_t boundary = corpus().tokens.front();
    const Tensor column = ids.graph().arange(ids.size(1));
    const Tensor opening = amax(where(ids == boundary, column, 0), 1, true);
    return where(column < opening, boundary, ids);
  }

  WindowModel model_;
};

class WindowPredictor : public Predictor {
 public:
  WindowPredictor(Program& program, int64_t context, int32_t padding)
      : program_(program), context_(context), padding_(padding) {}

  std::span<const float> next(const Histories& histories) override {
    std::vector<int32_t> ids;
    for (const std::vector<int32_t>& history : histories) {
      std::ranges::copy(last_tokens(history, context_, padding_), std::back_inserter(ids));
    }
    return program_({{"ids", ids}}).front().span();
  }

 private:
  Program& program_;
  int64_t context_;
  int32_t padding_;
};

class WindowTask : public TracedTask {
 public:
  WindowTask(const std::optional<Record>& vocabulary, WindowModel model)
      : TracedTask(vocabulary), model_(std::move(model)) {}

  std::unique_ptr<Predictor> predictor(Network& network, const Workload& work) const override {
    const int64_t context = context_of(network.settings());
    Program& program = network.program(fmt::format("predict {}", work.batch), [&](const Graph& g) {
      const Tensor ids = g.input("ids", i32, {work.batch, context});
      return Outputs{
          {"logits", model_.forward({ids, vocabulary_size(), network.settings()}).logits}};
    });
    return std::make_unique<WindowPredictor>(program, context, work.padding);
  }

 private:
  std::unique_ptr<Dataset> dataset(NamedCorpus text) const override {
    return std::make_unique<WindowSet>(std::move(text), model_);
  }

  Prediction apply(const Tokens& tokens) const override { return model_.forward(tokens); }
  TokenLoss training_loss() const override { return model_.loss; }

  Decoding decode_one(const Tokens& token, const Tensor& position) const override {
    const Graph graph = token.graph();
    const int64_t context = context_of(token.settings);
    const Tensor recent = graph.state("cache.recent", i32, {1, context}, init::zeros(), Role::data);
    const Tensor before = where(position == 0, opening_token(tokenizer()->vocabulary()), recent);
    const Tensor ids = cat({before, token.ids}, 1).slice(1, 1, context + 1);
    graph.update(recent, ids);
    return {apply({ids, token.vocabulary, token.settings}).logits,
            std::numeric_limits<int32_t>::max()};
  }

  WindowModel model_;
};

}  // namespace
}  // namespace fg::training

namespace fg {

Objective next_token(std::function<Prediction(const Tokens&)> forward, TokenLoss loss) {
  const training::WindowModel model{std::move(forward), std::move(loss)};
  return training::language_objective([model](const std::optional<Record>& vocabulary) {
    return std::make_unique<training::WindowTask>(vocabulary, model);
  });
}

}  // namespace fg
