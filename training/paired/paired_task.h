// Examples that are two inputs side by side, such as a picture and its label. A task may predict
// either from the other.
#pragma once

#include <functional>
#include <memory>

#include "training/apply.h"
#include "training/source.h"

namespace fg::training {

struct Pairs {
  std::string name;
  std::vector<Row> rows;  // none if the pairs are random
  std::unique_ptr<Inputs> first, second;
};

/// A batch of them.
struct PairBatch {
  Tensor indices;
  Input first, second;
};

class PairedSet : public Dataset {
 public:
  /// Gives one loss for each target.
  using Loss = std::function<Losses(const PairBatch&)>;
  /// What a pair's targets are.
  enum class Targets : uint8_t { one, tokens_and_end };

  PairedSet(std::shared_ptr<const Pairs> pairs, Loss loss, Targets targets = Targets::one);

  const std::shared_ptr<const Pairs>& pairs() const { return pairs_; }

  std::string name() const override { return name_; }
  int64_t targets() const override { return target_count_; }
  int64_t examples(const Settings& /*settings*/, Phase /*phase*/) const override {
    return std::ssize(members_);
  }
  Losses trace(const Tensor& indices, const Settings& settings, Phase phase) const override;
  std::vector<Item> items() const override;
  int64_t most_scored_at_once() const override { return inputs_at_once; }
  /// None unless the first inputs or the targets have lengths.
  Buckets buckets() const override;

  int64_t targets_of(int64_t pair) const;
  /// What a batch that holds this pair is padded to, on its longer side.
  int64_t length_of(int64_t pair) const;
  /// Those pairs alone. `name` tells them from every other choice of this set's.
  std::unique_ptr<PairedSet> subset(const std::string& name, std::vector<int32_t> members) const;

 private:
  void keep_only(std::vector<int32_t> members);

  std::shared_ptr<const Pairs> pairs_;
  Loss loss_;
  Targets targets_;
  std::string name_;
  std::vector<int32_t> members_;  // all the pairs, or a bucket's
  int64_t target_count_ = 0, longest_first_ = 0, longest_second_ = 0;
};

/// Reads the first and the second field of each row with a source of its own. Its vocabulary is
/// their two forms in one record.
class PairedTask : public Task {
 public:
  PairedTask(const InputKind& first, const InputKind& second,
             const std::optional<Record>& vocabulary)
      : first_(first.start(vocabulary)), second_(second.start(vocabulary)) {}

  Splits load(const DataFiles& files, const Settings& settings) override;
  Splits synthesize(int64_t classes, const Settings& settings) override;
  std::unique_ptr<Dataset> read(const std::filesystem::path& file,
                                const Settings& settings) override;
  Record vocabulary() const override;
  std::string vocabulary_fingerprint() const override;
  /// Of the first source that has ids.
  std::vector<std::string> labels() const override;
  /// Scores long pairs apart from short ones.
  Evaluation evaluate(Network& network, const Dataset& data, int64_t limit) const override;

 protected:
  /// From the rows of all the splits.
  virtual void learn(const std::vector<Row>& rows, const Settings& settings);
  virtual Losses losses(const PairBatch& batch) const = 0;
  virtual PairedSet::Targets targets() const { return PairedSet::Targets::one; }

  const Source& first() const { return *first_; }
  const Source& second() const { return *second_; }
  /// Of a data set that this task made.
  static const std::shared_ptr<const Pairs>& pairs_of(const Dataset& data);
  /// For a data set or for inputs: no two calls give the same.
  std::string new_name() const;

 private:
  std::unique_ptr<Dataset> dataset_of(Pairs pairs) const;
  std::unique_ptr<Dataset> dataset_of(std::vector<Row> rows, const Settings& settings) const;
  void describe(Splits& splits) const;

  std::unique_ptr<Source> first_, second_;
  mutable int names_ = 0;
};

}  // namespace fg::training
