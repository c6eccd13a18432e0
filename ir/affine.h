#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <vector>

namespace fg::ir {

/// Something that an index can depend on.
struct Variable {
  enum class Kind : uint8_t {
    thread,  // the thread's number
    loop,    // the start of a loop axis's tile; loop axes are numbered from the outermost
    axis,    // an axis of the nest
    value,   // an integer that an earlier instruction of the nest computed
  };
  Kind kind = Kind::axis;
  int id = 0;

  static Variable thread() { return {Kind::thread, 0}; }
  static Variable loop(int id) { return {Kind::loop, id}; }
  static Variable axis(int id) { return {Kind::axis, id}; }
  static Variable value(int id) { return {Kind::value, id}; }
  auto operator<=>(const Variable&) const = default;
};

struct Term {
  Variable variable;
  int64_t coefficient = 1;
  auto operator<=>(const Term&) const = default;
};

/// A constant plus multiples of variables. Terms stay sorted and non-zero, so equal sums are `==`.
struct Affine {
  std::vector<Term> terms;
  int64_t constant = 0;

  Affine() = default;
  Affine(int64_t value) : constant(value) {}
  Affine(Variable variable) : terms{{variable, 1}} {}

  int64_t coefficient(Variable variable) const;

  /// The axis, if this is that axis alone, shifted by nothing but the starts of tiles.
  std::optional<int> plain_axis() const;

  /// This sum with each variable replaced by `replacement(variable)`.
  template <class Replacement>
  Affine substitute(const Replacement& replacement) const {
    Affine result = constant;
    for (const Term& term : terms) result += Affine(replacement(term.variable)) * term.coefficient;
    return result;
  }

  Affine& operator+=(const Affine& other);
  Affine operator+(const Affine& other) const { return Affine(*this) += other; }
  Affine operator*(int64_t factor) const;
  auto operator<=>(const Affine&) const = default;
};

/// One position for each dimension of a tensor.
using Index = std::vector<Affine>;

/// The offset of `index` in a tensor with these strides.
Affine offset_of(const Index& index, const std::vector<int64_t>& strides);

}  // namespace fg::ir
