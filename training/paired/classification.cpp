#include "training/paired/classification.h"

#include <algorithm>
#include <set>

#include "frontend/nn.h"
#include "training/descent.h"
#include "training/paired/labels.h"
#include "training/paired/paired_task.h"
#include "training/progress.h"

namespace fg::training {
namespace {

class ClassificationTask : public PairedTask {
 public:
  ClassificationTask(const InputKind& kind, Classifier classifier,
                     const std::optional<Record>& vocabulary)
      : PairedTask(kind, label_inputs(), vocabulary), classifier_(std::move(classifier)) {}

  Splits load(const DataFiles& files, const Settings& settings) override {
    Splits splits = PairedTask::load(files, settings);
    if (splits.size.classes < 2) {
      fail("all of {} has the label '{}', and it takes two to tell apart", files.train.string(),
           second().symbols().front());
    }
    if (!first().names_files() &&
        splits.size.classes > std::max<int64_t>(20, 0.9 * splits.size.items)) {
      fail(
          "nearly every row of {} has a label of its own: the text must come first, then the label",
          files.train.string());
    }
    note_untrained_labels(*splits.train);
    return splits;
  }

  List predict(Network& network, const List& arguments, const Settings&) const override {
    const std::vector<Entry> entries = first().entries_of_all(arguments, network.settings());
    const std::vector<std::string> labels = second().symbols();
    const auto inputs = first().read(new_name(), first().respelled(entries), network.settings());
    const Array answers = apply_to_all(network, *inputs, [&](const Input& input) {
      const Tensor chances = softmax(classifier_(input, std::ssize(labels)));
      return stack({argmax(chances).to(f32), amax(chances, -1)}, 1);
    });
    List records;
    for (size_t i = 0; i < entries.size(); ++i) {
      const auto label = static_cast<size_t>(answers.span()[2 * i]);
      records.emplace_back(prediction(entries[i], labels.at(label), answers.span()[2 * i + 1]));
    }
    return records;
  }

 private:
  /// Often a label that is spelled in another way in the validation data.
  void note_untrained_labels(const Dataset& train) const {
    const std::vector<std::string> labels = second().symbols();
    std::set<std::string> untrained(labels.begin(), labels.end());
    for (const Row& row : pairs_of(train)->rows) untrained.erase(row.second);
    if (untrained.empty()) return;
    note(fmt::format("no training example has {} of the {} labels, such as '{}'", untrained.size(),
                     labels.size(), *untrained.begin()));
  }

  Losses losses(const PairBatch& batch) const override {
    const Input& input = batch.first;
    const double smoothing = input.training ? input.settings.real("label-smoothing") : 0;
    const Tensor logits = classifier_(input, batch.second.vocabulary), right = batch.second.values;
    return {.each = cross_entropy(logits, right,
                                  {.label_smoothing = smoothing, .reduction = Reduction::none}),
            .correct = argmax(logits) == right};
  }

  Classifier classifier_;
};

}  // namespace
}  // namespace fg::training

namespace fg {

Objective classification(InputKind kind, Classifier classifier) {
  return {.data_options = kind.options,
          .file_options = {training::encoding_option()},
          .learning_options = join({training::descent_options(), {training::smoothing_option()}}),
          .start = [kind = std::move(kind),
                    classifier = std::move(classifier)](const std::optional<Record>& vocabulary) {
            return std::make_unique<training::ClassificationTask>(kind, classifier, vocabulary);
          }};
}

}  // namespace fg
