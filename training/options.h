// Plain descriptions of what a user may choose. The command turns each into a flag.
#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "training/record.h"

namespace fg {

struct Option {
  enum class Kind : uint8_t { flag, integer, real, text };

  std::string name;  // the flag, without its dashes
  std::string help;
  Kind kind = Kind::text;
  /// Holds when neither the user nor the model's defaults give a value.
  std::optional<Value> fallback;
  double least = 0, most = 0;        // the range of a number
  std::vector<std::string> choices;  // any text will do if there are none
  /// Trained weights still fit after this option changes.
  bool is_adjustable = false;

  Option or_else(Value value) const;
  Option between(double new_least, double new_most) const;
  Option at_least(double new_least) const { return between(new_least, most); }
  Option adjustable() const;

  /// The value that `word` spells. Fails, with the flag's name, if the option does not allow it.
  Value parse(const std::string& word) const;
};

using Options = std::vector<Option>;

namespace option {

/// Off unless given.
Option flag(std::string name, std::string help);
/// A whole number from 1 to 2^30.
Option size(std::string name, std::string help);
/// A whole number from 0 to 2^53.
Option count(std::string name, std::string help);
/// A finite number, 0 or more.
Option real(std::string name, std::string help);
/// From 0 up to, but not including, 1.
Option fraction(std::string name, std::string help);
Option text(std::string name, std::string help);
/// The first choice is the fallback.
Option choice(std::string name, std::string help, std::vector<std::string> choices);

}  // namespace option

/// The options of all the groups. Of those that share a name, the first stays.
Options join(const std::vector<Options>& groups);

Options adjustable_part(Options options);
Options fixed_part(Options options);

const Option* find_option(const Options& options, std::string_view name);

/// For each option its value in `given`, or else in `defaults`, or else its fallback, if any.
/// Values are checked as if typed, because they may come from a file.
Settings resolve(const Options& options, const Settings& given, const Settings& defaults = {});

}  // namespace fg
