#include "training/writing/writing.h"

#include <cmath>

#include "frontend/nn.h"
#include "training/descent.h"
#include "training/language/language_task.h"
#include "training/language/sentences.h"
#include "training/language/sequences.h"
#include "training/paired/paired_task.h"
#include "training/progress.h"
#include "training/writing/bleu.h"
#include "training/writing/writer.h"

namespace fg::training {
namespace {

/// The texts to write. Their form has a field of its own, as the inputs may be texts too.
class OutputSource : public TextSource {
 public:
  explicit OutputSource(const std::optional<Record>& form)
      : TextSource(Kind::sentences, form ? std::optional(form->record("output")) : std::nullopt),
        longest_(form ? std::clamp<int64_t>(form->integer("longest"), 0, longest_sentence) : 0) {}

  void learn(std::span<const Entry> entries, const Settings& settings) override {
    TextSource::learn(entries, settings);
    longest_ = std::max(longest_, read("", entries, settings)->longest());
  }

  Record form() const override { return {{"output", TextSource::form()}, {"longest", longest_}}; }

  /// A model seldom writes more than it was ever shown, unless it is stuck in a loop.
  int64_t limit() const { return longest_ + longest_ / 4 + 1; }

 private:
  int64_t longest_;
};

InputKind output_kind() {
  return {{},
          [](const std::optional<Record>& form) { return std::make_unique<OutputSource>(form); }};
}

class WritingTask : public PairedTask {
 public:
  WritingTask(const InputKind& input, WritingModel model, const std::optional<Record>& vocabulary)
      : PairedTask(input, output_kind(), vocabulary), model_(std::move(model)) {}

  std::vector<std::string> labels() const override { return second().symbols(); }

  Record measure(Network& network, const Dataset& data) const override {
    const Pairs& pairs = *pairs_of(data);
    const std::vector<Hypothesis> found = search(network, *pairs.first);
    Bleu bleu;
    double exact = 0;
    for (size_t i = 0; i < found.size(); ++i) {
      const std::string text = output().decode(found[i].tokens);
      bleu.add(text, pairs.rows[i].second);
      exact += words_in(text) == words_in(pairs.rows[i].second);
    }
    Record measures = {{"accuracy", exact / found.size()}};
    if (bleu.applies()) measures.set("bleu", bleu.score());
    return measures;
  }

  List predict(Network& network, const List& arguments,
               const Settings& /*settings*/) const override {
    const std::vector<Entry> entries = first().entries_of_all(arguments, network.settings());
    const std::vector<Hypothesis> found =
        search(network, *first().read(new_name(), first().respelled(entries), network.settings()));
    List predictions;
    for (size_t i = 0; i < found.size(); ++i) {
      if (std::ssize(found[i].tokens) == output().limit()) {
        note(fmt::format("the text for '{}' did not end, and was cut at {} tokens", entries[i].text,
                         output().limit()));
      }
      predictions.emplace_back(prediction(entries[i], output().decode(found[i].tokens),
                                          std::exp(found[i].log_probability)));
    }
    return predictions;
  }

 private:
  Losses losses(const PairBatch& batch) const override {
    return teacher_forced(model_, batch.first, batch.second);
  }
  PairedSet::Targets targets() const override { return PairedSet::Targets::tokens_and_end; }

  const OutputSource& output() const { return dynamic_cast<const OutputSource&>(second()); }

  std::vector<Hypothesis> search(Network& network, const Inputs& inputs) const {
    const Writer::Sizes sizes = {.vocabulary = output().tokenizer().vocabulary().size(),
                                 .limit = output().limit(),
                                 .width = network.settings().integer("beam")};
    return Writer(network, model_, inputs, sizes).search();
  }

  WritingModel model_;
};

Tensor smoothed_losses(const Tensor& logits, const Tensor& targets, const Settings& settings) {
  return cross_entropy(
      logits, targets,
      {.label_smoothing = settings.real("label-smoothing"), .reduction = Reduction::none});
}

}  // namespace

Losses teacher_forced(const WritingModel& model, const Input& source, const Input& right) {
  const Tokens written{pad(right.values, 1, 1, 0), right.vocabulary, right.settings,
                       right.training};
  const Tensor logits = model({whole_sequence(written), source, keep_nothing});
  Losses losses = token_losses(logits, pad(right.values, 1, 0, 1), right.vocabulary,
                               right.training ? smoothed_losses : TokenLoss(), right.settings);
  if (right.present.defined()) losses.counted = pad(right.present, 1, 1, 0, /*value=*/1);
  return losses;
}

}  // namespace fg::training

namespace fg {

Objective writing(const InputKind& input, WritingModel forward) {
  const Option beam = option::size("beam", "Texts that decoding keeps open; 1 is greedy");
  return {.data_options = join(
              {input.options, sentences().options, {beam.between(1, 64).or_else(4).adjustable()}}),
          .file_options = {training::encoding_option()},
          .learning_options = join({training::descent_options(), {training::smoothing_option()}}),
          .start = [input, forward = std::move(forward)](const std::optional<Record>& vocabulary) {
            return std::make_unique<training::WritingTask>(input, forward, vocabulary);
          }};
}

}  // namespace fg
