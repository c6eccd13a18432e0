#include "training/checkpoint.h"

#include <algorithm>

namespace fg::training {
namespace {

/// In blocks, so that neither side strides through memory.
void transpose_into(const Array& target, const Array& source) {
  constexpr int64_t block = 16;
  const int64_t rows = target.shape()[0], columns = target.shape()[1];
  float* to = target.span().data();
  const float* from = source.span().data();
  for (int64_t first = 0; first < columns; first += block) {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = first; column < std::min(first + block, columns); ++column) {
        to[row * columns + column] = from[column * rows + row];
      }
    }
  }
}

}  // namespace

Checkpoint::Checkpoint(const std::filesystem::path& file, Locate locate)
    : file_(std::make_shared<SafetensorsFile>(file)), locate_(std::move(locate)) {}

std::string Checkpoint::note(const std::string& key) const {
  const auto entry = file_->metadata().find(key);
  return entry == file_->metadata().end() ? "" : entry->second;
}

Checkpoint::Place Checkpoint::place_of(const std::string& name) const {
  return locate_ ? locate_(name, *file_) : Place{name};
}

bool Checkpoint::provides(const std::string& name) const {
  return !name.starts_with(open_layer_ + ".");
}

void Checkpoint::read(const std::string& name, const Array& array) const {
  const Place place = place_of(name);
  if (array.dtype() != f32) return file_->read(place.name, array.type(), array.bytes().data());
  if (!place.transposed) return file_->read_weights(place.name, array.shape(), array.span().data());
  const Array stored(Type{f32, {array.shape().at(1), array.shape().at(0)}});
  file_->read_weights(place.name, stored.shape(), stored.span().data());
  transpose_into(array, stored);
}

Type Checkpoint::type_of(const std::string& name) const {
  const Place place = place_of(name);
  SafetensorsFile::Entry entry = file_->entry(place.name);
  if (place.transposed) std::ranges::reverse(entry.shape);
  return {entry.dtype == "I32" ? i32 : entry.dtype == "I64" ? i64 : f32, entry.shape};
}

}  // namespace fg::training
