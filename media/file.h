#pragma once

#include <filesystem>
#include <system_error>

#include "ir/error.h"

namespace fg::media {

/// The decoders open a file more than once, and say little when they cannot.
inline void require_file(const std::filesystem::path& file) {
  std::error_code error;
  if (is_regular_file(file, error)) return;
  fail("cannot read {}: {}", file.string(), error ? error.message() : "it is not a plain file");
}

}  // namespace fg::media
