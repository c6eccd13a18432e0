#include "training/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "ir/error.h"

namespace fg {
namespace {

std::string describe_range(const Option& option) {
  if (option.most >= std::numeric_limits<float>::max()) {
    return fmt::format("a number, at least {}", option.least);
  }
  if (option.kind == Option::Kind::integer) {
    return fmt::format("a whole number from {:.0f} to {:.0f}", option.least, option.most);
  }
  const bool is_open = std::nextafter(option.most, 2.0) == 1;
  return fmt::format("a number from {} to {}", option.least,
                     is_open ? "below 1" : fmt::to_string(option.most));
}

template <class Number>
Number parse_number(const Option& option, const std::string& word) {
  Number number = 0;
  const char* end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  const bool in_range = number >= option.least && number <= option.most;
  if (error != std::errc() || stop != end || !in_range) {
    fail("--{} must be {}, not '{}'", option.name, describe_range(option), word);
  }
  return number;
}

/// As a user would type it, with every digit.
std::string spelling_of(const Value& value) {
  const auto* real = std::get_if<double>(&value.variant());
  return real != nullptr ? fmt::to_string(*real) : to_string(value);
}

}  // namespace

Option Option::or_else(Value value) const {
  Option copy = *this;
  copy.fallback = std::move(value);
  return copy;
}

Option Option::between(double new_least, double new_most) const {
  Option copy = *this;
  copy.least = new_least;
  copy.most = new_most;
  return copy;
}

Option Option::adjustable() const {
  Option copy = *this;
  copy.is_adjustable = true;
  return copy;
}

Value Option::parse(const std::string& word) const {
  if (kind == Kind::integer) return parse_number<int64_t>(*this, word);
  if (kind == Kind::real) return parse_number<double>(*this, word);
  if (!choices.empty() && std::ranges::find(choices, word) == choices.end()) {
    fail("--{} must be one of {}, not '{}'", name, fmt::join(choices, ", "), word);
  }
  return kind == Kind::flag ? Value(word == "true") : Value(word);
}

namespace option {

Option flag(std::string name, std::string help) {
  return {std::move(name), std::move(help), Option::Kind::flag, false, 0, 0, {"false", "true"}};
}

Option size(std::string name, std::string help) {
  return {std::move(name), std::move(help), Option::Kind::integer, {}, 1, 0x1p30};
}

Option count(std::string name, std::string help) {
  return size(std::move(name), std::move(help)).between(0, 0x1p53);
}

Option real(std::string name, std::string help) {
  const double most = std::numeric_limits<float>::max();
  return {std::move(name), std::move(help), Option::Kind::real, {}, 0, most};
}

Option fraction(std::string name, std::string help) {
  return real(std::move(name), std::move(help)).between(0, std::nextafter(1.0, 0.0));
}

Option text(std::string name, std::string help) { return {std::move(name), std::move(help)}; }

Option choice(std::string name, std::string help, std::vector<std::string> choices) {
  Option option = text(std::move(name), std::move(help)).or_else(choices.at(0));
  option.choices = std::move(choices);
  return option;
}

}  // namespace option

Options join(const std::vector<Options>& groups) {
  Options all;
  for (const Options& group : groups) {
    for (const Option& option : group) {
      if (find_option(all, option.name) == nullptr) all.push_back(option);
    }
  }
  return all;
}

Options adjustable_part(Options options) {
  std::erase_if(options, [](const Option& option) { return !option.is_adjustable; });
  return options;
}

Options fixed_part(Options options) {
  std::erase_if(options, [](const Option& option) { return option.is_adjustable; });
  return options;
}

const Option* find_option(const Options& options, std::string_view name) {
  const auto option = std::ranges::find(options, name, &Option::name);
  return option == options.end() ? nullptr : &*option;
}

Settings resolve(const Options& options, const Settings& given, const Settings& defaults) {
  Settings settings;
  for (const Option& option : options) {
    const Value* value = given.find(option.name);
    if (value == nullptr) value = defaults.find(option.name);
    if (value == nullptr && option.fallback) value = &*option.fallback;
    if (value != nullptr) settings.set(option.name, option.parse(spelling_of(*value)));
  }
  return settings;
}

}  // namespace fg
