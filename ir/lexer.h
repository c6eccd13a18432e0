#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/error.h"
#include "ir/scalar.h"
#include "ir/types.h"

namespace fg::ir {

/// `text` in double quotes, escaped so that `Lexer::quoted` reads it back.
std::string quote(std::string_view text);

/// Reads the IRs' text forms a token at a time. A token is a word (a name such as `add`, `%x` or
/// `@y`, or a number), a quoted text, or one other character. `#` starts a comment, and line ends
/// are only white space. Every error names its line.
class Lexer {
 public:
  static constexpr size_t max_bytes = 256 << 20;

  /// `source` must outlive the lexer and the words that it returns.
  explicit Lexer(std::string_view source);

  /// The next token as it is written, or nothing at the end.
  std::string_view peek() const { return token_; }
  bool at_end() const { return token_.empty(); }
  /// The line of the last token taken.
  int line() const { return taken_line_; }

  /// Takes the next token if it is `token`.
  bool accept(std::string_view token);
  void expect(std::string_view token);

  std::string_view word();
  std::string quoted();
  int64_t integer();
  /// "[1, 2, 3]".
  std::vector<int64_t> integers();
  /// "f32[2, 3]".
  Type type();
  /// Converts a word that was taken earlier.
  Scalar scalar(std::string_view word, DType dtype) const;

  template <class... Args>
  [[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) const {
    fg::fail("line {}: {}", line(), fmt::format(format, std::forward<Args>(args)...));
  }
  /// Fails with "expected `what`", and shows the next token.
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  std::string_view take();
  void skip_space();
  size_t token_length() const;

  std::string_view rest_, token_;
  int token_line_ = 1, taken_line_ = 1;
};

}  // namespace fg::ir
