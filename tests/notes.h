#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <iostream>
#include <sstream>
#include <string>

namespace fg::testing {

/// What `action` writes to std::cerr.
inline std::string notes_of(const std::function<void()>& action) {
  std::ostringstream notes;
  std::streambuf* const before = std::cerr.rdbuf(notes.rdbuf());
  EXPECT_NO_THROW(action());
  std::cerr.rdbuf(before);
  return notes.str();
}

}  // namespace fg::testing
