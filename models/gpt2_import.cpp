#include "models/gpt2_import.h"

#include "training/language/language_task.h"
#include "training/run_folder.h"

namespace fg::models {
namespace {

/// The blocks' matrices are stored as [inputs, outputs], and some files prefix every name.
training::Checkpoint::Place locate_in_gpt2(const std::string& name,
                                           const training::SafetensorsFile& file) {
  const std::string prefixed = "transformer." + name;
  return {file.entries().contains(prefixed) ? prefixed : name,
          name.find(".c_") != std::string::npos && name.ends_with(".weight")};
}

Settings settings_of_gpt2(const Record& config) {
  const Record supported = {{"model_type", "gpt2"},
                            {"activation_function", "gelu_new"},
                            {"layer_norm_epsilon", 1e-5},
                            {"scale_attn_weights", true},
                            {"scale_attn_by_inverse_layer_idx", false},
                            {"tie_word_embeddings", true}};
  for (const auto& [name, value] : supported.fields()) {
    if (!config.has(name) || config.at(name) == value) continue;
    fail("'{}' is {}, and only {} is supported", name, to_json(config.at(name)), to_json(value));
  }
  return {{"context", config.integer("n_positions")},
          {"span", config.integer("n_positions")},
          {"embedding", config.integer("n_embd")},
          {"layers", config.integer("n_layer")},
          {"heads", config.integer("n_head")},
          {"kv-heads", config.integer("n_head")},
          {"dropout", config.has("resid_pdrop") ? config.real("resid_pdrop") : 0.1},
          {"positions", "learned"},
          {"format", "text"},
          {"tokens", "bpe"}};
}

}  // namespace

std::optional<Import> import_gpt2(const std::filesystem::path& folder) {
  const std::filesystem::path file = folder / "config.json";
  if (!exists(file)) return std::nullopt;
  const Record config = training::read_record(file);
  Settings settings;
  try {
    settings = settings_of_gpt2(config);
  } catch (const Error& error) {
    fail("{}: {}", file.string(), error.what());
  }
  return Import{settings, to_record(training::read_bpe_vocabulary(folder)),
                training::Checkpoint(folder / "model.safetensors", locate_in_gpt2)};
}

}  // namespace fg::models
