#include <algorithm>

#include "frontend/ops.h"
#include "frontend/trace.h"

namespace fg {
namespace {

constexpr std::string_view ellipsis = "...";

/// Spells out each "..." with unused letters. They are aligned to the right, as in broadcasting.
ir::Einsum spelled_out(std::string_view equation, const Tensor& a, const Tensor& b) {
  std::string text(equation), unused(ir::einsum_letters);
  std::erase(text, ' ');
  std::erase_if(unused, [&](char letter) { return text.find(letter) != std::string::npos; });
  const auto comma = static_cast<int64_t>(text.find(','));
  const auto arrow = static_cast<int64_t>(text.find("->"));
  const auto spanned = [&](const Tensor& x, int64_t term_length) {
    return std::clamp<int64_t>(x.dim() - (term_length - std::ssize(ellipsis)), 0,
                               std::ssize(unused));
  };
  const size_t first = text.find(ellipsis), second = text.find(ellipsis, comma);
  const int64_t left = first < comma ? spanned(a, comma) : 0;
  const int64_t right = second < arrow ? spanned(b, arrow - comma - 1) : 0;
  const int64_t all = std::max(left, right);
  for (size_t at = text.rfind(ellipsis); at != std::string::npos; at = text.rfind(ellipsis, at)) {
    const int64_t count = at > arrow ? all : at > comma ? right : left;
    text.replace(at, ellipsis.size(), unused, all - count, count);
  }
  return a.trace().located([&] { return ir::parse_einsum(text); });
}

bool has_letter(const std::string& term, char letter) {
  return term.find(letter) != std::string::npos;
}

struct Factor {
  Tensor tensor;
  std::string term;

  /// 0 if the letter is not in the term.
  int64_t size(char letter) const {
    return has_letter(term, letter) ? tensor.shape()[term.find(letter)] : 0;
  }
};

/// Sums the axes that `factor` alone has, and drops those of size one that `other` repeats.
Factor prepared(Factor factor, const Factor& other, const std::string& result) {
  for (int axis = factor.tensor.dim() - 1; axis >= 0; --axis) {
    const char letter = factor.term[axis];
    const bool repeated = factor.size(letter) == 1 && other.size(letter) > 1;
    if (has_letter(result, letter) ? !repeated : has_letter(other.term, letter)) continue;
    factor.tensor = sum(factor.tensor, axis);
    factor.term.erase(axis, 1);
  }
  return factor;
}

}  // namespace

Tensor einsum(std::string_view equation, const Arg& a, const Arg& b) {
  Trace& t = a.trace();
  const ir::Einsum terms = spelled_out(equation, a, b);
  const Factor first{a.to(f32), terms.left}, second{b.to(f32), terms.right};
  const auto fits = [&](char letter) {
    const auto [small, large] = std::minmax({first.size(letter), second.size(letter)});
    return large > 0 && (small == large || small <= has_letter(terms.result, letter));
  };
  if (std::ssize(terms.left) != a.dim() || std::ssize(terms.right) != b.dim() ||
      !std::ranges::all_of(terms.left + terms.result, fits)) {
    t.fail("the shapes {} and {} do not fit the product \"{}\"", ir::to_string(a.shape()),
           ir::to_string(b.shape()), equation);
  }
  const Factor left = prepared(first, second, terms.result);
  const Factor right = prepared(second, first, terms.result);
  return t.tensor(t.contract(t.id_of(left.tensor), t.id_of(right.tensor),
                             {left.term, right.term, terms.result}));
}

Tensor matmul(const Arg& a, const Arg& b) {
  if (b.dim() == 1) return einsum("...k,k->...", a, b);
  return einsum(a.dim() == 1 ? "k,...kj->...j" : "...ik,...kj->...ij", a, b);
}

}  // namespace fg
