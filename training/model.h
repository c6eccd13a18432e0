// What a model tells the command about itself.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "training/checkpoint.h"
#include "training/options.h"

namespace fg {

class Tensor;
struct Input;

namespace training {
class Task;
}

/// What a model may base its defaults on.
struct DataSize {
  int64_t classes = 0;  // such as the tokens of the vocabulary
  int64_t targets = 0;  // the predictions in one pass over the training split
  int64_t items = 0;    // in that split; 0 for one stream
  int64_t longest = 0;  // the most targets of any item, in any split
  Shape input;          // of one picture or sound
};

/// A kind of data, what is predicted from it, and the function that predicts it.
struct Objective {
  Options data_options;      // these shape the vocabulary, and stay with the weights
  Options file_options;      // how to read the files of one command
  Options learning_options;  // of the task's learner
  Options sample_options;    // none if the task does not sample
  /// A new task, with the vocabulary of an earlier one if that is given.
  std::function<std::unique_ptr<training::Task>(const std::optional<Record>& vocabulary)> start;
  Options predict_options;
  /// Stands in for `start` in training, if the task depends on "DATA". It may add to the settings.
  std::function<std::unique_ptr<training::Task>(const std::optional<Record>& vocabulary,
                                                Settings& settings)>
      choose;
};

/// A trained model in another tool's folder.
struct Import {
  Settings settings;
  Record vocabulary;
  training::Checkpoint weights;
};

struct Model {
  std::string name;
  std::string summary;
  /// Each becomes a flag and is stored in the run.
  Options options;
  /// Suggests values for the options that the user left open, its own and those of training, and
  /// refuses combinations that make no sense. `settings` has "from" when fine-tuning.
  std::function<void(Settings& settings, const DataSize& data)> configure;
  Objective objective;
  /// The parameter that holds a vector for each class, if one does.
  std::string embedding;
  /// Reads a folder that is not a run, if it recognizes what is there.
  std::function<std::optional<Import>(const std::filesystem::path& folder)> import;
  /// The layer that starts anew when fine-tuning learns other labels, if there is one.
  std::string head;
  /// Maps texts to vectors of [batch, width] that are near when the texts are alike, if it can.
  std::function<Tensor(const Input& texts)> represent;
  /// Unless told otherwise, training stops after this many validations with no gain; 0 never does.
  int64_t patience = 3;
};

using Models = std::vector<Model>;

}  // namespace fg
