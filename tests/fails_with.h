#pragma once

#include <gmock/gmock.h>

#include "ir/error.h"

namespace fg::testing {

/// Matches a function that throws an fg::Error whose message has all of these parts.
template <class... Parts>
auto fails_with(const Parts&... parts) {
  return ::testing::ThrowsMessage<Error>(::testing::AllOf(::testing::HasSubstr(parts)...));
}

}  // namespace fg::testing
