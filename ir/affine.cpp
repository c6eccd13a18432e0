#include "ir/affine.h"

#include <algorithm>

namespace fg::ir {

int64_t Affine::coefficient(Variable variable) const {
  const auto term = std::ranges::find(terms, variable, &Term::variable);
  return term == terms.end() ? 0 : term->coefficient;
}

std::optional<int> Affine::plain_axis() const {
  if (constant != 0 || terms.empty()) return std::nullopt;
  const auto is_tile_start = [](const Term& t) { return t.variable.kind == Variable::Kind::loop; };
  const Term& last = terms.back();
  if (last.variable.kind != Variable::Kind::axis || last.coefficient != 1 ||
      !std::all_of(terms.begin(), terms.end() - 1, is_tile_start)) {
    return std::nullopt;
  }
  return last.variable.id;
}

Affine& Affine::operator+=(const Affine& other) {
  constant += other.constant;
  for (const Term& term : other.terms) {
    const auto place = std::ranges::lower_bound(terms, term.variable, {}, &Term::variable);
    if (place == terms.end() || place->variable != term.variable) {
      terms.insert(place, term);
    } else {
      place->coefficient += term.coefficient;
      if (place->coefficient == 0) terms.erase(place);
    }
  }
  return *this;
}

Affine Affine::operator*(int64_t factor) const {
  if (factor == 0) return {};
  Affine result = *this;
  result.constant *= factor;
  for (Term& term : result.terms) term.coefficient *= factor;
  return result;
}

Affine offset_of(const Index& index, const std::vector<int64_t>& strides) {
  Affine offset;
  for (size_t dim = 0; dim < index.size(); ++dim) offset += index[dim] * strides[dim];
  return offset;
}

}  // namespace fg::ir
