#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "frontend/array.h"
#include "training/safetensors.h"

namespace fg::training {

/// A safetensors file that a network takes its tensors from. It is opened once, so it stays one
/// consistent checkpoint while training replaces it.
class Checkpoint {
 public:
  /// Where another tool's file keeps one of our tensors.
  struct Place {
    std::string name;
    bool transposed = false;
  };
  using Locate = std::function<Place(const std::string& name, const SafetensorsFile& file)>;

  explicit Checkpoint(const std::filesystem::path& file, Locate locate = {});

  const SafetensorsFile& file() const { return *file_; }
  /// One entry of the metadata, or nothing.
  std::string note(const std::string& key) const;

  /// Withholds the tensors of this layer, which then start as they would without a checkpoint.
  void leave_open(std::string layer) { open_layer_ = std::move(layer); }
  bool provides(const std::string& name) const;

  /// Fails, with the tensor's name, if it is missing, has another shape or is not finite.
  void read(const std::string& name, const Array& array) const;
  /// The type that the file gives one of our own tensors.
  Type type_of(const std::string& name) const;

 private:
  Place place_of(const std::string& name) const;

  std::shared_ptr<SafetensorsFile> file_;
  Locate locate_;
  std::string open_layer_;
};

}  // namespace fg::training
