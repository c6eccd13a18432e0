// The safetensors format: the length of a JSON header, the header, and the tensors' bytes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "ir/types.h"

namespace fg::training {

using Metadata = std::map<std::string, std::string>;

/// Dense, row-major elements that someone else owns.
struct TensorView {
  std::string name;
  ir::Type type;
  const void* data = nullptr;
};

/// Replaces the file atomically, straight from the tensors' memory.
void write_safetensors(const std::filesystem::path& file, std::span<const TensorView> tensors,
                       const Metadata& metadata = {});

/// An open file whose header has been checked. It stays the same file if its name is replaced.
class SafetensorsFile {
 public:
  struct Entry {
    std::string dtype;  ///< As the file spells it, such as "BF16".
    ir::Shape shape;
    int64_t offset = 0;  ///< From the start of the file.
  };

  explicit SafetensorsFile(std::filesystem::path file);

  const std::filesystem::path& path() const { return path_; }
  const Metadata& metadata() const { return metadata_; }
  const std::map<std::string, Entry>& entries() const { return entries_; }
  /// Fails if there is no such tensor.
  const Entry& entry(const std::string& name) const;

  /// Fills `data`. Any width of float converts to f32. Fails, with the tensor's name, if it is
  /// missing or has another shape or another kind of element.
  void read(const std::string& name, const ir::Type& type, void* data);

  /// The same, and also fails on a NaN or an infinity.
  void read_weights(const std::string& name, const ir::Shape& shape, float* data);

 private:
  void read_header(int64_t file_bytes);
  void read_exactly(void* data, int64_t bytes);

  std::filesystem::path path_;
  std::ifstream stream_;
  Metadata metadata_;
  std::map<std::string, Entry> entries_;
};

}  // namespace fg::training
