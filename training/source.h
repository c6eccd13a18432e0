// What a model reads: sentences, pictures or sounds. A task that labels or describes its inputs is
// written once, over these interfaces.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "training/rows.h"
#include "training/task.h"

namespace fg {

/// A batch of inputs: the argument of a model's forward function.
struct Input {
  Tensor values;           // [batch, ...]: i32 ids of [batch, time] for text
  Tensor present;          // bool [batch, time], false at padding; undefined if there is none
  int64_t vocabulary = 0;  // of ids
  const Settings& settings;
  bool training = false;

  Graph graph() const { return values.graph(); }
};

namespace training {

/// Inputs in memory, which a graph can gather from.
class Inputs {
 public:
  virtual ~Inputs() = default;

  virtual int64_t size() const = 0;
  /// Of one input, if lengths differ and a batch of short ones needs less padding.
  virtual int64_t length(int64_t /*index*/) const { return 0; }
  /// The inputs at the i32 `indices`. None of them has a length above `longest`.
  virtual Input gather(const Tensor& indices, int64_t longest, const Settings& settings,
                       Phase phase) const = 0;
  /// Changes with the inputs, but not with the names of their files.
  virtual std::string fingerprint() const = 0;

  std::vector<int64_t> lengths() const;
  int64_t longest() const;
};

/// Reads one kind of input, always into the form that it learned from the training data.
class Source {
 public:
  virtual ~Source() = default;

  /// Whether an entry is the name of a file, and not the input itself.
  virtual bool names_files() const = 0;
  /// Settles the form, such as a vocabulary or a picture's size, unless it is settled already.
  virtual void learn(std::span<const Entry> entries, const Settings& settings) = 0;
  /// `name` is unique among a task's inputs, and starts the names of their tensors.
  virtual std::unique_ptr<Inputs> read(const std::string& name, std::span<const Entry> entries,
                                       const Settings& settings) const = 0;
  /// Random inputs. A form that is not settled yet gets `classes` tokens, if it has any.
  virtual std::unique_ptr<Inputs> synthesize(const std::string& name, int64_t count,
                                             int64_t classes, const Settings& settings) = 0;
  /// The entries that one argument of `predict` stands for, such as a folder's files.
  virtual std::vector<Entry> entries_of(const std::string& argument,
                                        const Settings& settings) const = 0;
  /// What users type may be spelled in another way than the training data were. By default they
  /// stay as they are.
  virtual std::vector<Entry> respelled(std::vector<Entry> entries) const { return entries; }
  /// The form: all that `InputKind::start` needs to restore it.
  virtual Record form() const = 0;
  /// The name of each id, if the inputs are ids.
  virtual std::vector<std::string> symbols() const { return {}; }
  /// Of one input, if all have the same.
  virtual Shape shape() const { return {}; }
  /// The rows of a file. The files that they name are relative to its folder.
  virtual std::vector<Row> rows_of(const std::filesystem::path& file,
                                   const Settings& settings) const;

  /// The entries of all the arguments. Fails if there are none.
  std::vector<Entry> entries_of_all(const List& arguments, const Settings& settings) const;
};

/// What `predict` says of one input.
Record prediction(const Entry& input, const std::string& output, double probability);

}  // namespace training

/// A kind of input, for an objective that takes any.
struct InputKind {
  Options options;  // these shape the form, and stay with the weights
  /// A new source, with the form of an earlier one if that is given.
  std::function<std::unique_ptr<training::Source>(const std::optional<Record>& form)> start;
};

}  // namespace fg
