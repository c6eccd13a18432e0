#include "training/language/masked_tokens.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "frontend/nn.h"
#include "frontend/random.h"
#include "ir/rounding.h"
#include "training/language/language_task.h"
#include "training/language/sentences.h"

namespace fg::training {
namespace {

using FillingModel = std::function<Tensor(const Input&)>;

/// Scoring hides one token in so many, which is about the share that training does by default.
constexpr int64_t scored_stride = 7;

/// An example is a window: at any token in training, and side by side in scoring. Items are packed
/// into the windows with their boundaries.
class MaskedSet : public TokenSet {
 public:
  MaskedSet(NamedCorpus text, FillingModel model)
      : TokenSet(std::move(text)), model_(std::move(model)) {}

  int64_t targets() const override { return ir::ceil_divide(corpus().size() - 1, scored_stride); }

  int64_t examples(const Settings& settings, Phase phase) const override {
    const int64_t time = length(settings), size = corpus().size();
    return phase == Phase::training ? size - time + 1 : ir::ceil_divide(size, time);
  }

  std::vector<Item> items() const override {
    fail("only some tokens of {} are hidden and scored, so its lines have no loss",
         corpus().source);
  }

  Losses trace(const Tensor& indices, const Settings& settings, Phase phase) const override {
    const Graph graph = indices.graph();
    const bool training = phase == Phase::training;
    const int64_t time = length(settings), blank = vocabulary_size();
    const Tensor places = indices.unsqueeze(1) * (training ? 1 : time) + graph.arange(time);
    const Tensor right = stream(graph)[minimum(places, corpus().size() - 1)];
    Tensor shown, chosen, present;
    if (training) {
      // As in BERT, a tenth of the chosen tokens change and a tenth stay, so that all are read.
      const Tensor lot = rand(graph, right.shape()) / settings.real("mask-share");
      chosen = lot < 1;
      shown =
          where(lot < 0.8, blank, where(lot < 0.9, randint(graph, blank, right.shape()), right));
    } else {
      present = places < corpus().size();
      chosen = present & (places % scored_stride == 1);
      shown = where(chosen, blank, right);
    }
    const Tensor logits =
        model_({watch("ids", shown, Watch::classes), present, blank + 1, settings, training});
    Losses losses = token_losses(logits, right, blank + 1, {}, settings);
    losses.counted = chosen;
    losses.correct = argmax(logits) == right;
    return losses;
  }

 private:
  int64_t length(const Settings& settings) const {
    return std::min(context_of(settings), corpus().size());
  }

  FillingModel model_;
};

class MaskedTask : public TextTask {
 public:
  MaskedTask(const std::optional<Record>& vocabulary, FillingModel model)
      : TextTask(vocabulary), model_(std::move(model)) {}

  std::vector<std::string> labels() const override {
    std::vector<std::string> names = TextTask::labels();
    names.emplace_back(blank_name);
    return names;
  }

  /// Each target takes the work of all the tokens around it.
  Evaluation evaluate(Network& network, const Dataset& data, int64_t limit) const override {
    return TextTask::evaluate(network, data, limit / scored_stride);
  }

  List predict(Network& network, const List& arguments, const Settings& settings) const override {
    if (settings.text("mask").empty()) fail("--mask cannot be empty");
    const TextSource source(TextSource::Kind::passages, vocabulary());
    List predictions;
    for (const Entry& entry : source.entries_of_all(arguments, network.settings())) {
      predictions.emplace_back(fill(network, source, entry, settings.text("mask")));
    }
    return predictions;
  }

 private:
  std::unique_ptr<Dataset> dataset(NamedCorpus text) const override {
    return std::make_unique<MaskedSet>(std::move(text), model_);
  }

  /// From left to right, so that neighbouring blanks agree. All else stays as it was typed.
  Record fill(Network& network, const TextSource& source, const Entry& entry,
              const std::string& mask) const {
    const std::optional<int32_t> boundary = tokenizer()->vocabulary().boundary();
    std::vector<std::string_view> parts;
    std::vector<int32_t> ids(boundary ? 1 : 0, boundary.value_or(0));
    std::vector<int64_t> blanks;
    for (const auto part : std::views::split(entry.text, mask)) {
      if (!parts.empty()) {
        blanks.push_back(std::ssize(ids));
        ids.push_back(vocabulary_size());
      }
      parts.emplace_back(part.begin(), part.end());
      std::ranges::copy(source.encode(parts.back(), entry), std::back_inserter(ids));
    }
    if (blanks.empty()) fail("{}there is no {} to fill in '{}'", entry.place(), mask, entry.text);
    if (boundary) ids.push_back(*boundary);

    std::string text(parts.front());
    double probability = 1;
    for (size_t i = 0; i < blanks.size(); ++i) {
      const std::span<const float> chances = chances_at(network, ids, blanks[i]);
      const auto best = std::ranges::max_element(chances);
      probability *= *best;
      ids[blanks[i]] = specials() + (best - chances.begin());
      text.append(tokenizer()->spelling(ids[blanks[i]])).append(parts[i + 1]);
    }
    return prediction(entry, text, probability);
  }

  int64_t specials() const {
    const Vocabulary& tokens = tokenizer()->vocabulary();
    return std::ssize(special_tokens(tokens.format, tokens.kind));
  }

  /// Of each token that is not special, given the window around `place`.
  std::span<const float> chances_at(Network& network, std::span<const int32_t> ids,
                                    int64_t place) const {
    const int64_t context = context_of(network.settings());
    const int64_t length = std::min(context, std::ssize(ids));
    const int64_t first = std::clamp<int64_t>(place - length / 2, 0, std::ssize(ids) - length);
    std::vector<int32_t> window(context, -1);
    std::ranges::copy(ids.subspan(first, length), window.begin());
    Program& program = network.program("fill", [&](const Graph& graph) {
      const Tensor shown = graph.input("ids", i32, {1, context});
      const Input input{maximum(shown, 0), shown >= 0, vocabulary_size() + 1, network.settings()};
      return Outputs{{"chances", softmax(model_(input)[0][graph.input("place", i32, {})])}};
    });
    const auto within = static_cast<int32_t>(place - first);
    return program({{"ids", window}, {"place", within}})
        .front()
        .span()
        .first(vocabulary_size())
        .subspan(specials());
  }

  FillingModel model_;
};

}  // namespace
}  // namespace fg::training

namespace fg {

Objective masked_tokens(std::function<Tensor(const Input&)> forward) {
  Objective objective = training::language_objective(
      [forward = std::move(forward)](const std::optional<Record>& vocabulary) {
        return std::make_unique<training::MaskedTask>(vocabulary, forward);
      });
  objective.learning_options.push_back(
      option::real("mask-share", "The share of tokens that training hides")
          .between(0.01, 1)
          .or_else(0.15));
  objective.sample_options.clear();
  objective.predict_options = {
      option::text("mask", "What stands for a token to fill in").or_else(training::blank_name)};
  return objective;
}

}  // namespace fg
