#include "training/network.h"

#include <algorithm>
#include <cmath>

#include "runtime/platform.h"
#include "training/text/digest.h"

namespace fg::training {
namespace {

std::vector<std::string> names_in(const Weights& weights, const std::vector<Role>& roles) {
  std::vector<std::string> names;
  for (const Role role : roles) std::ranges::move(weights.names(role), std::back_inserter(names));
  return names;
}

std::vector<TensorView> views_of(const Weights& weights, const std::vector<Role>& roles) {
  std::vector<TensorView> views;
  for (const std::string& name : names_in(weights, roles)) {
    views.push_back({name, weights[name].type(), weights[name].bytes().data()});
  }
  return views;
}

bool is_finite(const Array& array) {
  if (array.dtype() != f32) return true;
  int64_t count = 0;  // counting vectorizes, and stopping early would not
  for (const float x : array.span()) count += std::abs(x) <= std::numeric_limits<float>::max();
  return count == array.type().elements();
}

}  // namespace

Options machine_options() {
  return {
      option::size("threads", "Threads to use; by default the compiler chooses").between(1, 1024),
      option::choice("fusion", "Off gives each op its own kernel", {"on", "off"}),
      option::choice("target", "The instruction set",
                     {"native", "avx512", "avx2", "generic", "sm_80", "sm_90"}),
      option::choice("device", "cuda is an NVIDIA GPU; the interpreter is a slow reference",
                     {"cpu", "cuda", "interpreter"}),
      option::choice("precision", "The type of the factors of large products", {"f32", "bf16"}),
      option::choice("parallel", "What the ranks of mpirun share out", {"data", "parameters"}),
  };
}

CompileOptions compile_options(const Settings& given) {
  const Settings settings = resolve(machine_options(), given);
  const std::string& device = settings.text("device");
  return {.fusion = settings.text("fusion") == "on",
          .threads = settings.has("threads") ? static_cast<int>(settings.integer("threads")) : 0,
          .target = settings.text("target"),
          .device = device == "cpu"    ? Device::cpu
                    : device == "cuda" ? Device::cuda
                                       : Device::interpreter,
          .precision = settings.text("precision") == "bf16" ? Precision::bf16 : Precision::f32};
}

CompileOptions split_options(const Settings& given) {
  CompileOptions options = compile_options(given);
  const bool by_data = resolve(machine_options(), given).text("parallel") == "data";
  options.parallel = by_data ? Parallel::data : Parallel::parameters;
  return options;
}

Network::Network(Settings settings, std::optional<Checkpoint> start)
    : settings_(std::move(settings)),
      start_(std::move(start)),
      weights_(settings_.has("seed") ? settings_.integer("seed") : 0) {}

Network Network::with(Settings settings) const {
  Network other(std::move(settings), start_);
  other.weights_ = weights_;
  return other;
}

Outputs Network::trace(const Tracer& tracer) {
  const bool all_normal = settings_.has("init") && settings_.text("init") == "normal";
  const auto fills = std::make_shared<std::vector<std::function<void()>>>();
  weights_.initialize_with([fills, all_normal, start = start_](const std::string& name, Role role,
                                                               const Array& array, const Init& own,
                                                               uint64_t key) {
    if (std::ranges::count(model_roles, role) == 0) return own(array, key);
    const Init init = all_normal && role == Role::parameter ? init::normal() : own;
    const bool is_stored = start && start->provides(name);
    fills->emplace_back([=] { is_stored ? start->read(name, array) : init(array, key); });
  });
  Outputs outputs = tracer(Graph(weights_));
  weights_.initialize_with({});
  require_memory();
  for (const auto& fill : *fills) fill();
  return outputs;
}

void Network::require_memory() const {
  double bytes = 0;
  for (const std::string& name : weights_.names()) bytes += weights_[name].bytes().size();
  if (bytes <= runtime::usable_memory()) return;
  fail(
      "the model is too large: its {} parameters and their state need {:.1f} GB of memory, and "
      "there are {:.1f} GB",
      weights_.parameter_count(), bytes / 1e9, runtime::usable_memory() / 1e9);
}

Program& Network::program(const std::string& name, const Tracer& tracer) {
  return program(name, tracer, compile_options(settings_));
}

Program& Network::program(const std::string& name, const Tracer& tracer,
                          const CompileOptions& options) {
  if (!programs_.contains(name)) programs_.emplace(name, compile(trace(tracer), options));
  return programs_.at(name);
}

Array Network::tensor(const std::string& name) {
  if (!weights_.contains(name) && start_) {
    start_->read(name, weights_.declare(name, start_->type_of(name), Role::buffer));
  }
  return weights_[name];
}

std::vector<TensorView> Network::tensors() {
  if (start_) {
    for (const auto& [name, entry] : start_->file().entries()) tensor(name);
  }
  return views_of(weights_, model_roles);
}

void Network::load(const std::filesystem::path& file, const std::vector<Role>& roles) {
  runtime::Ranks& ranks = *runtime::world();
  const auto checkpoint = ranks.is_first() ? std::optional(Checkpoint(file)) : std::nullopt;
  for (const std::string& name : names_in(weights_, roles)) {
    if (checkpoint) checkpoint->read(name, weights_[name]);
    ranks.copy(weights_[name].bytes(), 0, runtime::Ranks::everyone);
  }
}

void Network::save(const std::filesystem::path& file, const std::vector<Role>& roles,
                   const Metadata& metadata) {
  weights_.collect_on_first();
  if (runtime::world()->is_first()) write_safetensors(file, views_of(weights_, roles), metadata);
}

std::optional<std::string> Network::non_finite_tensor() const {
  const std::vector<std::string> names = names_in(weights_, resume_roles);
  const auto own = std::ranges::find_if_not(
      names, [&](const std::string& name) { return is_finite(weights_[name]); });
  const int64_t from_end = runtime::world()->maximum(names.end() - own);
  return from_end > 0 ? std::optional(*(names.end() - from_end)) : std::nullopt;
}

std::string Network::fingerprint(const std::vector<Role>& roles) const {
  Digest digest;
  for (const std::string& name : names_in(weights_, roles)) {
    digest.add(weights_[name].bytes());
  }
  return digest.hex();
}

}  // namespace fg::training
