#pragma once

#include <fmt/core.h>
#include <xxhash.h>

#include <cstdint>
#include <span>
#include <string>

namespace fg::training {

/// A running hash of a sequence of arrays. It notices accidents, not forgeries.
class Digest {
 public:
  template <class Array>
  void add(const Array& array) {
    const auto bytes = std::as_bytes(std::span(array));
    hash_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash_);
  }

  std::string hex() const { return fmt::format("{:016x}", hash_); }

 private:
  uint64_t hash_ = 0;
};

}  // namespace fg::training
