#pragma once

#include <fusegrad/fusegrad.h>

#include <random>
#include <vector>

namespace fg::testing {

/// A tensor of a random program, and what is known of its rounding.
struct Drawn {
  Tensor x;
  /// No f32 element is larger in magnitude.
  double bound = 1;
  /// The same in float32 and float64, so that it is safe to compare or to round.
  bool exact = false;
  /// Its gradient jumps nowhere that rounding could move it across.
  bool smooth = true;
};

/// The random choices of one program, and the values that it has made so far.
class ValuePool {
 public:
  ValuePool(uint64_t seed, int64_t elements) : engine_(seed), elements_(elements) {}

  int64_t below(int64_t count) { return static_cast<int64_t>(engine_() % count); }
  bool one_in(int64_t count) { return below(count) == 0; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[below(std::ssize(choices))];
  }

  /// Whether there is room for the recipes that have sizes of their own.
  bool is_roomy() const { return elements_ >= 600; }
  /// An awkward or a round size that keeps `others` times it within the limit of elements.
  int64_t size(int64_t others);
  Shape shape();
  int axis(const Tensor& x) { return static_cast<int>(below(x.dim())); }

  /// A new input, state or parameter.
  Drawn leaf(const Shape& shape, DType dtype = f32);
  /// An f32 value of modest size and at least that rank, most often a recent one.
  Drawn real(int least_rank = 0);
  /// An f32 value that broadcasts to `shape`.
  Drawn partner(const Shape& shape);
  Drawn exactly(const Shape& shape);
  Tensor integers(const Shape& shape);
  Tensor ids(const Shape& shape, int64_t bound);
  /// A bool value that broadcasts to `shape`.
  Tensor mask(const Shape& shape);
  /// One of [rows, columns] that is a function of the two positions, as a rule.
  Tensor mask_of_positions(int64_t rows, int64_t columns);

  void keep(const Drawn& value) { values_.push_back({value}); }
  /// Every value that nothing used, and a few that something did.
  Outputs outputs();
  /// The states, other than parameters, that have no next value yet; each is given out once.
  std::vector<Tensor> take_states() { return std::exchange(states_, {}); }
  /// Random values that come from f32 tensors and are smooth.
  std::vector<Drawn> smooth_values(int count);

  Graph graph;

 private:
  struct Entry {
    Drawn value;
    bool used = false;
  };

  std::optional<Drawn> find(const std::function<bool(const Drawn&)>& suits);
  Shape thinned(Shape shape);

  std::mt19937_64 engine_;
  int64_t elements_;
  int leaves_ = 0;
  std::vector<Entry> values_;
  std::vector<Tensor> states_;
};

}  // namespace fg::testing
