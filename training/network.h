#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "frontend/program.h"
#include "training/checkpoint.h"
#include "training/options.h"

namespace fg::training {

/// --threads, --fusion and the like: where and how programs run, not what they compute.
Options machine_options();
CompileOptions compile_options(const Settings& given);
/// The same for a program whose work the ranks share out.
CompileOptions split_options(const Settings& given);

/// One instance of a model: its settings, its weights, and the programs that share them.
class Network {
 public:
  using Tracer = std::function<Outputs(const Graph&)>;

  /// The model's tensors come from `start` if there is one, and otherwise from the seed.
  Network(Settings settings, std::optional<Checkpoint> start);

  const Settings& settings() const { return settings_; }
  Weights& weights() { return weights_; }
  /// Another network over the same weights.
  Network with(Settings settings) const;

  /// Records a new graph, and then fills the tensors that it was the first to declare. Fails before
  /// it touches them if they cannot fit in memory.
  Outputs trace(const Tracer& tracer);
  /// The program of that name, which is traced and compiled when it is first asked for.
  Program& program(const std::string& name, const Tracer& tracer);
  Program& program(const std::string& name, const Tracer& tracer, const CompileOptions& options);
  /// A tensor of the model as it is stored, for which no graph need be traced.
  Array tensor(const std::string& name);
  /// All of them.
  std::vector<TensorView> tensors();

  // All ranks call these three together, and only the first touches the file.

  /// Overwrites every tensor of these roles.
  void load(const std::filesystem::path& file, const std::vector<Role>& roles);
  void save(const std::filesystem::path& file, const std::vector<Role>& roles,
            const Metadata& metadata);
  /// The first saved tensor that holds a NaN or an infinity.
  std::optional<std::string> non_finite_tensor() const;

  /// Changes with every tensor of these roles.
  std::string fingerprint(const std::vector<Role>& roles) const;

 private:
  void require_memory() const;

  Settings settings_;
  std::optional<Checkpoint> start_;
  Weights weights_;
  std::map<std::string, Program> programs_;
};

/// What makes up a trained model, and what training needs to go on.
inline const std::vector<Role> model_roles = {Role::parameter, Role::buffer};
inline const std::vector<Role> resume_roles = {Role::parameter, Role::buffer, Role::optimizer};

}  // namespace fg::training
