// All that depends on the kind of data and on what is predicted from it. Training, runs and the
// command see only these interfaces.
#pragma once

#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "frontend/export.h"
#include "training/learner.h"
#include "training/model.h"
#include "training/network.h"

namespace fg::training {

enum class Phase : uint8_t {
  training,  // examples may overlap, and be randomized
  scoring,   // the examples, in order, hold every target once
};

/// The losses of a batch, in nats when scoring.
struct Losses {
  Tensor each;     // one for each target, with the examples along axis 0
  Tensor counted;  // true where a target is not padding; undefined if none is
  Tensor penalty;  // a scalar that only training adds; may be undefined
  Tensor correct;  // true where a target was the likeliest class; may be undefined

  /// `counted`, always defined and in the shape of `each`.
  Tensor counted_mask() const;
  /// Over the targets that count.
  Tensor mean() const;
};

/// A part of a data set that people see as one, such as a line.
struct Item {
  int64_t line = 0;
  std::string text;
  int64_t targets = 0;
};

class Dataset;

/// Examples of about one length, which need little padding in a batch of their own.
using Buckets = std::vector<std::unique_ptr<Dataset>>;

/// A file or one split of it, together with the model that reads it.
class Dataset {
 public:
  virtual ~Dataset() = default;

  /// Unique among a task's data sets.
  virtual std::string name() const = 0;
  /// About how many predictions scoring it all takes.
  virtual int64_t targets() const = 0;
  /// At least one: fails, with the file's name, if the model cannot use the data.
  virtual int64_t examples(const Settings& settings, Phase phase) const = 0;
  /// Gathers the examples at the i32 `indices` inside the graph, and applies the model to them.
  virtual Losses trace(const Tensor& indices, const Settings& settings, Phase phase) const = 0;
  /// In the order of the targets. Fails if the data does not come in items.
  virtual std::vector<Item> items() const = 0;
  /// Whether a sample, or one line of it, is copied from here.
  virtual bool contains(const std::string& /*text*/) const { return false; }
  /// A limit on the examples in one batch of scoring, if few targets stand for much work.
  virtual int64_t most_scored_at_once() const { return std::numeric_limits<int32_t>::max(); }
  /// If there are any, they hold every example once, and each step of training draws from one.
  virtual Buckets buckets() const { return {}; }

  /// How many of the scoring examples have about `limit` targets.
  int64_t examples_within(int64_t limit, const Settings& settings) const;
};

struct DataFiles {
  std::filesystem::path train;
  std::optional<std::filesystem::path> val, test;
};

struct Splits {
  std::unique_ptr<Dataset> train, val;
  std::unique_ptr<Dataset> test;  // may be null
  DataSize size;
  /// Changes with the data, but not with the names of its files or how they were saved.
  std::string fingerprint;
};

/// Gradient descent on one data set's loss, with a schedule and an optimizer's state of its own.
struct Stage {
  std::shared_ptr<const Dataset> data;
  int64_t steps = 0;
};

using Stages = std::vector<Stage>;

struct Evaluation {
  std::vector<float> losses;  // of each target, in order
  Record measures;            // "loss", their mean, and whatever else suits the task
};

/// What a C program gets of a model.
struct Shipment {
  std::vector<ExportedFunction> functions;
  std::string appendix;  // C code for the header
};

/// Receives what samples look like on a terminal, as it is made.
using Stream = std::function<void(std::string_view)>;

inline constexpr int64_t all_targets = std::numeric_limits<int64_t>::max();

class Task {
 public:
  virtual ~Task() = default;

  /// Reads and splits the files, and learns the vocabulary from them if it has none yet.
  virtual Splits load(const DataFiles& files, const Settings& settings) = 0;
  /// Random data, for timing and inspecting a step without a file.
  virtual Splits synthesize(int64_t classes, const Settings& settings) = 0;
  /// One more file, in the vocabulary that the task has.
  virtual std::unique_ptr<Dataset> read(const std::filesystem::path& file,
                                        const Settings& settings) = 0;

  /// What the task has learned of the data's form: all that `Objective::start` needs to restore it.
  virtual Record vocabulary() const = 0;
  /// A short text that tells one vocabulary from another.
  virtual std::string vocabulary_fingerprint() const = 0;
  /// The name of each class.
  virtual std::vector<std::string> labels() const = 0;

  /// The stages that train parts of the model, such as a codec, before its loss means anything.
  /// Their steps are the first of the run's. By default there are none.
  virtual Stages preparations(const Splits& /*data*/, const Settings& /*settings*/) const {
    return {};
  }
  /// By default, those stages and then gradient descent on the training split.
  virtual std::unique_ptr<Learner> learner(Network& network, const Splits& data) const;
  /// By default, what `Dataset::trace` computes. Past `limit` targets, an even sample may serve.
  virtual Evaluation evaluate(Network& network, const Dataset& data, int64_t limit) const;
  /// The measures that follow from the losses alone.
  virtual Evaluation summarize(std::vector<float> losses) const;
  /// The measures that need the model's answers, such as BLEU. By default there are none.
  virtual Record measure(Network& /*network*/, const Dataset& /*data*/) const { return {}; }
  /// `settings` hold the objective's sample options, and "RUN" if files may be written into that
  /// folder. By default there are no samples.
  virtual List sample(Network& network, const Settings& settings, const Stream& stream) const;
  /// A record for each input that the command's `arguments` stand for, with the "input", its
  /// "output" and whatever else suits the task. `settings` hold the objective's predict options.
  virtual List predict(Network& network, const List& arguments, const Settings& settings) const;
  /// Traces the named functions for an export called `name`. By default there are none.
  virtual Shipment ship(Network& network, const std::string& name,
                        const std::vector<std::string>& functions) const;
};

}  // namespace fg::training
