#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace fg::training {

/// Numbers distinct strings in the order they come. Every token of a corpus is looked up here, so
/// the table is flat, and a string of one byte is not even hashed.
class StringIndex {
 public:
  int32_t size() const { return static_cast<int32_t>(starts_.size()) - 1; }

  std::string_view operator[](int32_t number) const {
    return {bytes_.data() + starts_[number], starts_[number + 1] - starts_[number]};
  }

  std::optional<int32_t> find(std::string_view key) const {
    const int32_t entry = slots_[slot_of(key)];
    return entry == 0 ? std::nullopt : std::optional(entry - 1);
  }

  int32_t find_or_add(std::string_view key) {
    const std::optional<int32_t> number = find(key);
    return number ? *number : add(key);
  }

 private:
  static constexpr size_t direct_slots = 256;

  size_t slot_of(std::string_view key) const {
    return key.size() == 1 ? static_cast<uint8_t>(key[0]) : probe(key);
  }
  size_t probe(std::string_view key) const;
  int32_t add(std::string_view key);

  std::string bytes_;
  std::vector<size_t> starts_ = {0};
  /// A number plus one, or zero. A power of two of hashed slots follows the direct ones.
  std::vector<int32_t> slots_ = std::vector<int32_t>(direct_slots + 1024);
};

}  // namespace fg::training
