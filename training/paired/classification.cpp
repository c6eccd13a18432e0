#include "training/paired/classification.h"

#include <algorithm>

#include "frontend/nn.h"
#include "training/descent.h"
#include "training/paired/labels.h"
#include "training/paired/paired_task.h"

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
    return splits;
  }

  List predict(Network& network, const List& arguments, const Settings&) const override {
    const std::vector<Entry> entries = first().entries_of_all(arguments, network.settings());
    const std::vector<Answer> answers =
        classify(network, *first().read(new_name(), entries, network.settings()));
    List records;
    for (size_t i = 0; i < entries.size(); ++i) {
      records.emplace_back(prediction(entries[i], answers[i].label, answers[i].probability));
    }
    return records;
  }

 private:
  struct Answer {
    std::string label;
    double probability = 0;
  };

  Losses losses(const PairBatch& batch) const override {
    const Input& input = batch.first;
    const double smoothing = input.training ? input.settings.real("label-smoothing") : 0;
    const Tensor logits = classifier_(input, batch.second.vocabulary), right = batch.second.values;
    return {.each = cross_entropy(logits, right,
                                  {.label_smoothing = smoothing, .reduction = Reduction::none}),
            .correct = argmax(logits) == right};
  }

  std::vector<Answer> classify(Network& network, const Inputs& inputs) const {
    const std::vector<std::string> labels = second().symbols();
    const int64_t batch = std::min(inputs.size(), inputs_at_once);
    Program& program = network.program(new_name(), [&](const Graph& graph) {
      const Input input = inputs.gather(graph.input("indices", i32, {batch}), inputs.longest(),
                                        network.settings(), Phase::scoring);
      const Tensor chances = softmax(classifier_(input, std::ssize(labels)));
      return Outputs{{"labels", argmax(chances)}, {"chances", amax(chances, -1)}};
    });
    std::vector<Answer> answers;
    for_each_batch(inputs.size(), batch, [&](std::span<const int32_t> indices, int64_t rows) {
      const Results& results = program({{"indices", indices}});
      for (int64_t row = 0; row < rows; ++row) {
        answers.push_back(
            {labels.at(results["labels"].span<int32_t>()[row]), results["chances"].span()[row]});
      }
    });
    return answers;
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
