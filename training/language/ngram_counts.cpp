// The n-gram models of training/ngram as a task, so that their runs are like any other.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "training/language/language_task.h"
#include "training/ngram/model.h"

namespace fg::training {
namespace {

class CountedSet : public TokenSet {
 public:
  using TokenSet::TokenSet;

  int64_t examples(const Settings& settings, Phase /*phase*/) const override {
    return corpus().size() - first_target(context_of(settings));
  }

  Losses trace(const Tensor& /*indices*/, const Settings& /*settings*/,
               Phase /*phase*/) const override {
    fail("n-grams are counted, so there is no graph to trace");
  }
};

const Corpus& corpus_of(const Dataset& data) {
  return dynamic_cast<const TokenSet&>(data).corpus();
}

/// The counting is done before it starts, so a run is one step that changes nothing.
class FinishedCount : public Learner {
 public:
  explicit FinishedCount(Record metrics) : metrics_(std::move(metrics)) {}

  int64_t steps() const override { return 1; }
  int64_t targets_per_step() const override { return 1; }
  void resume(const Checkpoint& /*checkpoint*/) override {}
  void advance(int64_t /*steps*/) override {}
  Record metrics() const override { return metrics_; }
  std::optional<std::string> advance_or_blame() override { return std::nullopt; }

 private:
  Record metrics_;
};

class CountPredictor : public Predictor {
 public:
  explicit CountPredictor(ngram::Model model) : model_(std::move(model)) {}

  std::span<const float> next(const Histories& histories) override {
    logits_.clear();
    for (const std::vector<int32_t>& history : histories) {
      for (const float share : model_.distribution(history)) logits_.push_back(std::log(share));
    }
    return logits_;
  }

 private:
  ngram::Model model_;
  std::vector<float> logits_;
};

class CountingTask : public LanguageTask {
 public:
  using LanguageTask::LanguageTask;

  std::unique_ptr<Learner> learner(Network& network, const Splits& data) const override {
    const Settings& settings = network.settings();
    const TextData text = {tokenizer(), corpus_of(*data.train), corpus_of(*data.val)};
    const ngram::Model model = ngram::Model::fit(
        text, context_of(settings), *ngram::smoothing_named(settings.text("smoothing")));
    for (const auto& [name, type, elements] : model.tensors()) {
      const Role role = type.dtype == f32 ? Role::parameter : Role::buffer;
      std::memcpy(network.weights().declare(name, type, role).bytes().data(), elements,
                  type.bytes());
    }
    return std::make_unique<FinishedCount>(summarize(model.losses(text.train)).measures);
  }

  Evaluation evaluate(Network& network, const Dataset& data, int64_t /*limit*/) const override {
    return summarize(model_in(network).losses(corpus_of(data)));
  }

  std::unique_ptr<Predictor> predictor(Network& network, const Workload& /*work*/) const override {
    return std::make_unique<CountPredictor>(model_in(network));
  }

 private:
  ngram::Model model_in(Network& network) const {
    return ngram::Model::load(network.tensors(), tokenizer()->vocabulary());
  }

  std::unique_ptr<Dataset> dataset(NamedCorpus text) const override {
    return std::make_unique<CountedSet>(std::move(text));
  }
};

}  // namespace
}  // namespace fg::training

namespace fg {

Objective ngram_counts() {
  Objective objective = training::language_objective([](const std::optional<Record>& vocabulary) {
    return std::make_unique<training::CountingTask>(vocabulary);
  });
  // A seed changes nothing here, but lets one command line serve every model.
  std::erase_if(objective.learning_options, [](const Option& o) { return o.name != "seed"; });
  return objective;
}

}  // namespace fg
