// What all the language objectives share: files, vocabularies and sampling.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "training/language/objectives.h"
#include "training/task.h"
#include "training/text/corpus.h"

namespace fg::training {

/// The tokens of several texts so far. All have the same length.
using Histories = std::vector<std::vector<int32_t>>;

class Predictor {
 public:
  virtual ~Predictor() = default;

  /// The logits of each history's next token, [batch, vocabulary]. Histories that are one token
  /// longer than at the last call must be those, continued.
  virtual std::span<const float> next(const Histories& histories) = 0;
};

/// What a predictor must be ready for.
struct Workload {
  int64_t batch = 0;
  int64_t length = 0;   // of the longest history
  int32_t padding = 0;  // stands before a history's start
};

int64_t context_of(const Settings& settings);

/// The last `count` tokens, after padding if there are fewer.
std::vector<int32_t> last_tokens(std::span<const int32_t> history, int64_t count, int32_t padding);

/// With cross-entropy, unless there is another `loss`.
Losses token_losses(const Prediction& prediction, const Tensor& targets, int64_t vocabulary,
                    const TokenLoss& loss, const Settings& settings);

/// A step that takes one more token of one text, and keeps what it needs of the earlier ones.
struct Decoding {
  Tensor logits;
  int64_t positions = 0;  // that it can take before it must start anew
};

struct NamedCorpus {
  std::string name;
  Corpus corpus;
  std::shared_ptr<const Tokenizer> tokenizer;
};

/// Tokens that a graph can gather from.
class TokenSet : public Dataset {
 public:
  explicit TokenSet(NamedCorpus text);

  const Corpus& corpus() const { return corpus_; }
  std::string name() const override { return name_; }
  int64_t targets() const override { return corpus_.size() - 1; }
  std::vector<Item> items() const override;
  bool contains(const std::string& text) const override;

 protected:
  bool has_items() const { return corpus_.items() > 0; }
  int64_t vocabulary_size() const { return tokenizer_->vocabulary().size(); }
  /// Fails unless there are this many tokens, which a model with that context needs.
  void require_tokens(int64_t count, int64_t context) const;
  /// The place of the first token that has `context` before it, counting an item's padding.
  int64_t first_target(int64_t context) const;
  /// All the tokens, with no copy.
  Tensor stream(const Graph& graph) const;
  Tokens input_of(const Tensor& ids, const Settings& settings, Phase phase) const {
    return {watch("ids", ids, Watch::classes), vocabulary_size(), settings,
            phase == Phase::training};
  }
  Losses losses_of(const Prediction& prediction, const Tensor& targets, const TokenLoss& loss,
                   const Settings& settings, Phase phase) const {
    return token_losses(prediction, targets, vocabulary_size(),
                        phase == Phase::training ? loss : TokenLoss(), settings);
  }

 private:
  std::string name_;
  Corpus corpus_;
  std::shared_ptr<const Tokenizer> tokenizer_;
};

/// Reads files as corpora of tokens.
class TextTask : public Task {
 public:
  explicit TextTask(const std::optional<Record>& vocabulary);

  Splits load(const DataFiles& files, const Settings& settings) override;
  Splits synthesize(int64_t classes, const Settings& settings) override;
  std::unique_ptr<Dataset> read(const std::filesystem::path& file,
                                const Settings& settings) override;
  Record vocabulary() const override;
  std::string vocabulary_fingerprint() const override;
  std::vector<std::string> labels() const override { return tokenizer_->vocabulary().tokens; }
  /// Adds the perplexity.
  Evaluation summarize(std::vector<float> losses) const override;

 protected:
  virtual std::unique_ptr<Dataset> dataset(NamedCorpus text) const = 0;
  const std::shared_ptr<const Tokenizer>& tokenizer() const { return tokenizer_; }
  int64_t vocabulary_size() const { return tokenizer_->vocabulary().size(); }

 private:
  void adopt_format(const Settings& settings);
  std::unique_ptr<Dataset> numbered_dataset(Corpus corpus);
  Splits splits_of(TextData data);

  std::shared_ptr<const Tokenizer> tokenizer_;
  int datasets_ = 0;
};

/// Predicts the next token, and so can sample.
class LanguageTask : public TextTask {
 public:
  using TextTask::TextTask;

  List sample(Network& network, const Settings& settings, const Stream& stream) const override;
  virtual std::unique_ptr<Predictor> predictor(Network& network, const Workload& work) const = 0;
};

/// A model that is a graph, and so can be exported.
class TracedTask : public LanguageTask {
 public:
  using LanguageTask::LanguageTask;

  Shipment ship(Network& network, const std::string& name,
                const std::vector<std::string>& functions) const override;

 private:
  /// From ids of [batch, context].
  virtual Prediction apply(const Tokens& tokens) const = 0;
  /// From ids of [1, 1] and an i32 scalar, which is 0 at the start of a text.
  virtual Decoding decode_one(const Tokens& token, const Tensor& position) const = 0;
  virtual TokenLoss training_loss() const = 0;
};

/// The objective whose tasks `start` makes, with the options of text and of gradient descent.
Objective language_objective(decltype(Objective::start) start);

Record to_record(const Vocabulary& vocabulary);
Vocabulary vocabulary_of(const Record& record);
/// The words "0", "1" and so on, for random data.
Vocabulary numbered_words(int64_t count, Format format);

}  // namespace fg::training
