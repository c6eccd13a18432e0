#include "ir/lexer.h"

#include <algorithm>
#include <charconv>
#include <memory>
#include <optional>

#include "ir/verify.h"

namespace fg::ir {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool is_word_character(char c) {
  return is_digit(c) || c == '_' || c == '.' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

/// The length of the word that `text` starts with, or 0.
size_t word_length(std::string_view text) {
  const size_t prefix = text.substr(0, 1).find_first_of("%@-") == 0 ? 1 : 0;
  const bool number = prefix < text.size() && is_digit(text[prefix]) && !text.starts_with('%');
  size_t end = prefix;
  const auto at_exponent_sign = [&] {
    return number && (text[end] == '-' || text[end] == '+') && text[end - 1] == 'e';
  };
  while (end < text.size() && (is_word_character(text[end]) || at_exponent_sign())) ++end;
  return end == prefix ? 0 : end;
}

template <class T, class... Base>
std::optional<T> number_in(std::string_view text, Base... base) {
  T value{};
  const char *begin = std::to_address(text.begin()), *end = begin + text.size();
  const auto result = std::from_chars(begin, end, value, base...);
  return result.ec == std::errc() && result.ptr == end ? std::optional(value) : std::nullopt;
}

/// A token as errors show it, which is never very long.
std::string excerpt(std::string_view token) { return quote(token.substr(0, 40)); }

}  // namespace

std::string quote(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (static_cast<unsigned char>(c) < ' ' || c == '\x7f') {
      result += fmt::format("\\x{:02x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') result += '\\';
    result += c;
  }
  return result + '"';
}

Lexer::Lexer(std::string_view source) : rest_(source) {
  if (source.size() > max_bytes) fg::fail("the IR is longer than {} MB", max_bytes >> 20);
  take();
}

void Lexer::skip_space() {
  for (bool comment = false; !rest_.empty(); rest_.remove_prefix(1)) {
    const char c = rest_.front();
    comment = c == '#' || (comment && c != '\n');
    if (c == '\n') {
      ++token_line_;
    } else if (!comment && c != ' ' && c != '\t' && c != '\r') {
      return;
    }
  }
}

size_t Lexer::token_length() const {
  if (!rest_.starts_with('"')) return std::max<size_t>(word_length(rest_), !rest_.empty());
  for (size_t i = 1; i < rest_.size() && rest_[i] != '\n'; i += rest_[i] == '\\' ? 2 : 1) {
    if (rest_[i] == '"') return i + 1;
  }
  fg::fail("line {}: a quoted text has no end", token_line_);
}

std::string_view Lexer::take() {
  const std::string_view taken = token_;
  taken_line_ = token_line_;
  skip_space();
  token_ = rest_.substr(0, token_length());
  rest_.remove_prefix(token_.size());
  return taken;
}

void Lexer::fail_expecting(std::string_view what) const {
  if (at_end()) fail("expected {} before the end", what);
  fg::fail("line {}: expected {}, not {}", token_line_, what, excerpt(token_));
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token) return false;
  take();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token)) fail_expecting(quote(token));
}

std::string_view Lexer::word() {
  if (word_length(token_) == 0) fail_expecting("a name or a number");
  return take();
}

std::string Lexer::quoted() {
  if (!token_.starts_with('"')) fail_expecting("a quoted text");
  const std::string_view token = take();
  std::string text;
  for (size_t i = 1; i + 1 < token.size(); ++i) {
    const bool is_escaped = token[i] == '\\';
    if (is_escaped) ++i;
    if (!is_escaped || token[i] == '"' || token[i] == '\\') {
      text += token[i];
    } else {
      const auto byte = number_in<uint8_t>(token.substr(i + 1, 2), 16);
      if (token[i] != 'x' || !byte) fail(R"(the only escapes are \", \\ and \xNN)");
      text += static_cast<char>(*byte);
      i += 2;
    }
  }
  return text;
}

int64_t Lexer::integer() {
  const auto value = number_in<int64_t>(token_);
  if (!value) fail_expecting("an integer");
  take();
  return *value;
}

std::vector<int64_t> Lexer::integers() {
  std::vector<int64_t> values;
  expect("[");
  while (!accept("]")) {
    if (!values.empty()) expect(",");
    values.push_back(integer());
  }
  return values;
}

Type Lexer::type() {
  const auto dtype = dtype_named(token_);
  if (!dtype) fail_expecting("a type such as f32[2, 3]");
  take();
  Type type{*dtype, integers()};
  try {
    verify(type.shape);
  } catch (const Error& error) {
    fail("{}", error.what());
  }
  return type;
}

Scalar Lexer::scalar(std::string_view word, DType dtype) const {
  if (dtype == DType::f32) {
    if (const auto value = number_in<float>(word)) return {.real = *value};
  } else if (dtype == DType::boolean) {
    if (word == "true" || word == "false") return {.integer = word == "true"};
  } else if (const auto value = number_in<int64_t>(word)) {
    const Scalar scalar{.integer = *value};
    if (evaluate(Op::cast, dtype, DType::i64, {&scalar, 1}) == scalar) return scalar;
  }
  fail("{} is not a value of {}", excerpt(word), name_of(dtype));
}

}  // namespace fg::ir
