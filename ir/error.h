#pragma once

#include <fmt/core.h>

#include <source_location>
#include <stdexcept>
#include <string_view>
#include <utility>

namespace fg {

/// A mistake in what the user gave: the message names the cause and is fit to show as it is.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Error(fmt::format(format, std::forward<Args>(args)...));
}

/// Guards the compiler's own invariants. A failure is a fault in fusegrad, never the user's.
inline void ensure(bool holds, std::string_view what,
                   std::source_location where = std::source_location::current()) {
  if (holds) return;
  throw std::logic_error(
      fmt::format("internal error at {}:{}: {}", where.file_name(), where.line(), what));
}

}  // namespace fg
