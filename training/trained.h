#pragma once

#include <filesystem>
#include <memory>
#include <optional>

#include "training/task.h"

namespace fg::training {

/// The options that stay with a model's weights: its own and its data's.
Options shape_options(const Model& model);

/// Fails, with the flag's name, if `given` changes one of `options` from what `run` has `stored`.
void require_unchanged(const Options& options, const Settings& given, const Settings& stored,
                       const std::string& run);

/// Fails, with the flag's name, if one of `all` is `given` that is not among the model's `own`.
void require_applicable(const Options& all, const Options& own, const Settings& given,
                        const Model& model);

/// Fails if the checkpoint says that it was trained with another vocabulary than the task's.
/// For a model that chooses between two objectives: fails if an option that only the `other` has is
/// not at its fallback. `what` names the chosen one's work.
void require_none_of(const Options& other, const Options& chosen, const Settings& settings,
                     std::string_view what);

void require_same_vocabulary(const Checkpoint& checkpoint, const Task& task);

/// A model as training or another tool left it in a folder.
struct Trained {
  /// `given` may change the adjustable options, and say how to run and how to read files.
  Trained(const std::filesystem::path& folder, const Models& models, const Settings& given);

  Network network() const { return {settings, weights}; }

  const Model* model = nullptr;
  Settings settings;
  Settings recorded;  // all that the folder says, of training too
  std::unique_ptr<Task> task;
  std::optional<Checkpoint> weights;
};

/// The flags that can apply to a trained model of any of these kinds. None has a fallback.
Options trained_options(const Models& models);

}  // namespace fg::training
