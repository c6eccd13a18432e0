// A program is a run of recipes, each of which makes one value from earlier ones. No expression
// draws twice, because C++ leaves the order of operands open and a seed must mean one program.
#include "tests/support/random_program.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/support/value_pool.h"

namespace fg::testing {
namespace {

/// A value that is computed from `sources` with rounding.
Drawn from(const Tensor& x, double bound, std::initializer_list<Drawn> sources) {
  return {x, bound, false, std::ranges::all_of(sources, &Drawn::smooth)};
}

/// A value whose elements are picked from those of `sources`.
Drawn picked(const Tensor& x, std::initializer_list<Drawn> sources) {
  return {x, std::ranges::max(sources, {}, &Drawn::bound).bound,
          std::ranges::all_of(sources, &Drawn::exact),
          std::ranges::all_of(sources, &Drawn::smooth)};
}

/// Picked by comparing them, which makes the gradient jump.
Drawn kinked(const Tensor& x, std::initializer_list<Drawn> sources) {
  Drawn v = picked(x, sources);
  v.smooth = v.smooth && v.exact;
  return v;
}

Drawn unary(ValuePool& p) {
  const Drawn v = p.real();
  const Tensor& x = v.x;
  switch (p.below(16)) {
    case 0: return picked(-x, {v});
    case 1: return kinked(abs(x), {v});
    case 2: return kinked(relu(x), {v});
    case 3: return from(exp(x * 0.5), std::exp(v.bound / 2), {v});
    case 4: return from(log(square(x) + 0.5), 3, {v});
    case 5: return from(sqrt(square(x) + 1), v.bound + 1, {v});
    case 6: return from(erf(x), 1, {v});
    case 7: return from(sin(x), 1, {v});
    case 8: return from(cos(x), 1, {v});
    case 9: return from(sigmoid(x), 1, {v});
    case 10: return from(p.one_in(2) ? gelu(x) : gelu_tanh(x), v.bound, {v});
    case 11: return picked(x.detach(), {v});
    case 12: return from(dropout(x, 0.25), 2 * v.bound, {v});
    case 13: return from(x * p.one_of({1.0, -1.0, 0.0, 0.3}), v.bound, {v});
    case 14: return from((x + 0) / p.one_of({1, 4, 3}), v.bound, {v});
    default: return from(tanh(x), 1, {v});
  }
}

Drawn binary(ValuePool& p) {
  Drawn a = p.real();
  Drawn b = p.partner(a.x.shape());
  if (p.one_in(4)) std::swap(a, b);
  switch (p.below(8)) {
    case 0: return from(a.x - b.x, a.bound + b.bound, {a, b});
    case 1: return from(a.x / (square(b.x) + 1), a.bound, {a, b});
    case 2: return kinked(p.one_in(2) ? maximum(a.x, b.x) : minimum(a.x, b.x), {a, b});
    case 3: return picked(where(p.mask(a.x.shape()), a.x, b.x), {a, b});
    case 4:
    case 5: return from(a.x * b.x, a.bound * b.bound, {a, b});
    default: return from(a.x + b.x, a.bound + b.bound, {a, b});
  }
}

Drawn view(ValuePool& p) {
  const Drawn v = p.real(1);
  const int axis = p.axis(v.x), other = p.axis(v.x);
  const int64_t length = v.x.size(axis), start = p.below(length);
  switch (p.below(7)) {
    case 0: return picked(v.x.slice(axis, start, start + 1 + p.below(length - start)), {v});
    case 1: return picked(v.x.select(axis, start), {v});
    case 2: return picked(v.x.flatten(std::min(axis, other), std::max(axis, other)), {v});
    case 3: return picked(v.x.unflatten(axis, {std::gcd(length, p.size(1)), -1}), {v});
    case 4: return picked(v.x.reshape({-1, std::gcd(v.x.numel(), p.size(1))}), {v});
    case 5: {
      Shape shape = v.x.unsqueeze(axis).shape();
      shape[axis] = p.size(v.x.numel());
      return picked(v.x.unsqueeze(axis).expand(shape), {v});
    }
    default: return picked(v.x.transpose(axis, other), {v});
  }
}

Drawn joining(ValuePool& p) {
  const Drawn a = p.real(1);
  const int axis = p.axis(a.x);
  const int64_t length = a.x.size(axis), before = p.below(3);
  if (p.one_in(4)) return picked(pad(a.x, axis, before, p.below(3), 0.25 * before), {a});
  if (p.one_in(4)) {
    const WindowOptions windows{1 + p.below(3), before, length >= 7 ? 1 + p.below(3) : 1};
    return picked(unfold(a.x, axis, std::min(length, 1 + p.below(3)), windows), {a});
  }
  if (length >= 3 && p.one_in(2)) {
    const auto parts = split(a.x, {length / 3, length / 3, length - length / 3 * 2}, axis);
    const Tensor gate = tanh(parts[0]);
    return from(cat({parts[2], gate * parts[1]}, axis), a.bound, {a});
  }
  Shape shape = a.x.shape();
  if (p.one_in(2)) shape[axis] = p.size(a.x.numel() / length);
  const Drawn b = p.exactly(shape);
  return picked(cat({a.x, b.x}, axis), {a, b});
}

Drawn reducing(ValuePool& p) {
  const Drawn v = p.real(1);
  const int axis = p.axis(v.x), other = p.axis(v.x);
  const Axes axes = p.one_in(5) ? Axes() : (axis < other ? Axes{axis, other} : Axes(axis));
  const bool keepdim = p.one_in(2);
  const Tensor total = sum(v.x, axes, keepdim);
  const int64_t count = v.x.numel() / total.numel();
  switch (p.below(8)) {
    case 0: return kinked(amax(v.x, axes, keepdim), {v});
    case 1: return from(cumsum(v.x, axis), v.bound * v.x.size(axis), {v});
    case 2: return from(softmax(v.x, axis), 1, {v});
    case 3: return from(masked_softmax(v.x, p.mask(v.x.shape()), axis), 1, {v});
    case 4: return from(log_softmax(v.x, axis), 16, {v});
    case 5: return from(v.x - mean(v.x, axes, true), 2 * v.bound, {v});
    default: return from(total / std::sqrt(count), v.bound * std::sqrt(count), {v});
  }
}

/// Any einsum: each axis of the left operand is summed, shared or its own.
Drawn product(ValuePool& p) {
  const Drawn a = p.real();
  ir::Einsum terms;
  Shape shape;
  int64_t depth = 1;
  const auto insert = [&](std::string& term, char letter) {
    const int64_t place = p.below(std::ssize(term) + 1);
    term.insert(term.begin() + place, letter);
    return place;
  };
  const auto give_right = [&](char letter, int64_t size) {
    shape.insert(shape.begin() + insert(terms.right, letter), size);
  };
  for (int axis = 0; axis < a.x.dim(); ++axis) {
    const char letter = ir::einsum_letters[axis], role = p.one_of({'s', 's', 'b', 'o', 'o'});
    terms.left += letter;
    if (role != 'o') give_right(letter, a.x.size(axis));
    if (role != 's') insert(terms.result, letter);
    if (role == 's') depth *= a.x.size(axis);
  }
  give_right('z', p.size(std::max(a.x.numel() / depth, ir::element_count(shape))));
  insert(terms.result, 'z');
  const Drawn b = p.exactly(shape);
  const Tensor y = einsum(ir::to_string(terms), a.x, b.x) / std::sqrt(depth);
  return from(y, a.bound * b.bound * std::sqrt(depth), {a, b});
}

Drawn dense_layer(ValuePool& p, const Drawn& v) {
  const int64_t inputs = v.x.size(-1), outputs = p.size(std::max(inputs, v.x.numel() / inputs));
  const bool transposed = p.one_in(2);
  const Drawn w = p.exactly(transposed ? Shape{outputs, inputs} : Shape{inputs, outputs});
  const Tensor scaled = v.x / std::sqrt(inputs);
  Tensor y = transposed ? linear(scaled, w.x) : matmul(scaled, w.x);
  if (p.one_in(2)) y += p.leaf({outputs}).x;
  if (p.one_in(2)) return from(tanh(y), 1, {v, w});
  return from(y, v.bound * w.bound * std::sqrt(inputs) + 2, {v, w});
}

Drawn layer(ValuePool& p) { return dense_layer(p, p.real(1)); }

/// An unrolled loop, whose steps share weights and take their inputs in one of three ways.
Drawn recurrence(ValuePool& p) {
  const int64_t steps = 4 + p.below(3), width = p.size(64), batch = p.size(steps * width * 2);
  const Drawn series = p.exactly({batch, steps, width}), w = p.exactly({width, width});
  const Tensor u = p.leaf({width, width}).x / width, table = p.leaf({3, width}).x;
  const Tensor ids = p.ids({steps, batch}, 3);
  const int64_t source = p.below(3);
  std::vector<Tensor> states{p.leaf({batch, width}).x};
  for (int64_t step = 0; step < steps; ++step) {
    const Tensor x = source == 0 ? table[ids[step]] : series.x.select(1, step);
    const Tensor carried = matmul(states.back(), w.x) / width;
    states.push_back(tanh(linear(source == 1 ? sin(x) : x, u) + carried));
  }
  return from(p.one_in(2) ? states.back() : stack(states, 1), 2, {series, w});
}

Drawn normalization(ValuePool& p) {
  const Drawn v = p.real(1);
  const Tensor weight = p.leaf({v.x.size(-1)}).x;
  // A large epsilon keeps nearly constant rows well conditioned.
  const Tensor y = p.one_in(3) ? rms_norm(v.x, weight, 0.25)
                               : layer_norm(v.x, weight, p.leaf({v.x.size(-1)}).x, 0.25);
  return from(y, 16, {v});
}

Drawn embedding_layer(ValuePool& p) {
  const int64_t rows = p.size(8), slots = 1 + p.below(3), width = p.size(rows);
  const Drawn table = p.exactly({rows, width});
  const Tensor ids = p.ids({p.size(slots * width / 4 + 1), slots}, rows);
  return dense_layer(p, picked(table.x[ids].flatten(1), {table}));
}

Drawn classification_loss(ValuePool& p) {
  const Drawn logits = p.real(1);
  const Shape batch(logits.x.shape().begin(), logits.x.shape().end() - 1);
  CrossEntropyOptions options{.label_smoothing = p.one_of({0.0, 0.0, 0.1})};
  if (p.one_in(3)) options.ignore_index = 0;
  if (p.one_in(4)) options.weights = square(p.leaf(batch).x) + 0.5;
  if (p.one_in(3)) options.reduction = Reduction::none;
  return from(cross_entropy(logits.x, p.ids(batch, logits.x.size(-1)), options), 40, {logits});
}

Drawn attention(ValuePool& p) {
  const int64_t groups = 1 + p.below(2), heads = 1 + p.below(2), batch = 1 + p.below(2);
  const int64_t lanes = groups * heads * batch, queries = p.size(lanes * 8);
  const bool square = queries <= 200 && !p.one_in(3);
  const int64_t keys = square ? queries : p.size(lanes * queries);
  const int64_t width = p.size(lanes * std::max(queries, keys));
  const auto projection = [&](int64_t time, int64_t count) {
    const Drawn v = p.exactly({batch, time, count * width});
    return picked(v.x.unflatten(-1, {count, width}).transpose(1, 2), {v});
  };
  const Drawn q = projection(queries, heads * groups), k = projection(keys, heads),
              v = projection(keys, heads);
  AttentionOptions options{.dropout = p.one_of({0.0, 0.0, 0.25})};
  if (!p.one_in(4)) options.mask = p.mask({batch, heads * groups, queries, keys});
  const bool rotate = width % 2 == 0 && p.one_in(3);
  const Tensor turned = rotate ? rotary(q.x, p.graph.arange(queries) % 8) : q.x;
  const Tensor y = scaled_dot_product_attention(turned, k.x, v.x, options);
  return from(y.transpose(1, 2).flatten(2), 2 * v.bound, {q, k, v});
}

/// Enough keys for blocks to be skipped, with the mask applied in one of the ways that users write.
Drawn long_attention(ValuePool& p) {
  if (!p.is_roomy()) return attention(p);
  const int64_t keys = p.one_of({64, 70, 96, 129}),
                queries = p.one_of<int64_t>({1, 40, keys, keys});
  const int64_t heads = 1 + p.below(2), width = p.size(heads * keys);
  const Drawn q = p.exactly({heads, queries, width}), k = p.exactly({heads, keys, width}),
              v = p.exactly({heads, keys, width});
  const Tensor mask = p.mask_of_positions(queries, keys);
  const Tensor never_empty = mask | (p.graph.arange(keys) == 0);
  const Tensor scores = matmul(q.x, k.x.transpose()) / width, weights = where(mask, exp(scores), 0);
  const Tensor mixing = p.one_of<Tensor>(
      {masked_softmax(scores, mask), softmax(where(never_empty, scores, -HUGE_VAL)),
       softmax(scores + where(never_empty, 0.0, -HUGE_VAL)), tanh(scores) * mask / keys,
       where(mask, weights / (sum(weights, -1, true) + 1), 0),
       pad(where(mask, sin(scores), 0).slice(2, 1, keys), 2, 1, 0, 0.5) / keys, Tensor()});
  const Tensor y = mixing.defined() ? matmul(mixing, v.x)
                                    : scaled_dot_product_attention(q.x, k.x, v.x, {.mask = mask});
  return from(y, v.bound, {q, k, v});
}

/// Its logits are far larger than anything else, and its matrix may also be the embedding.
Drawn wide_loss(ValuePool& p) {
  if (!p.is_roomy()) return classification_loss(p);
  const int64_t classes = p.one_of({130, 512, 1001}), rows = p.one_of({1, 33, 64});
  const Drawn matrix = p.exactly({classes, p.one_of({3, 8, 17})});
  const Drawn x = p.one_in(2) ? p.exactly({rows, matrix.x.size(1)})
                              : picked(matrix.x[p.ids({rows}, classes)], {matrix});
  const Tensor bias = p.one_in(2) ? p.leaf({classes}).x : Tensor();
  const Tensor logits = linear(x.x / x.x.size(1), matrix.x, bias);
  return from(cross_entropy(logits, p.ids({rows}, classes)), 40, {matrix, x});
}

Drawn indexing(ValuePool& p) {
  const Drawn v = p.real(1);
  const int axis = p.one_in(2) ? 0 : p.axis(v.x);
  const int64_t length = v.x.size(axis), count = p.size(2 * v.x.numel() / length);
  const Shape shape = p.one_of<Shape>({{}, {count}, {count}, {2, count}});
  const Tensor ids = p.ids(shape, length);
  const Tensor selected = index_select(v.x, axis, ids);
  if (p.one_in(2)) return picked(selected, {v});
  const Drawn rows = p.partner(selected.shape());
  if (p.one_in(2)) return picked(index_copy(v.x, axis, ids, rows.x), {v, rows});
  return from(index_add(v.x, axis, ids, rows.x), v.bound + rows.bound * ids.numel(), {v, rows});
}

Drawn integer_arithmetic(ValuePool& p) {
  const Shape shape = p.real().x.shape();
  const Tensor a = p.integers(shape), b = p.integers(shape);
  const Tensor small = b % 7 - 2;
  const Tensor y = p.one_of<Tensor>({a + b,
                                     a - b,
                                     a * b,
                                     floor_divide(a, small),
                                     a % small,
                                     -a,
                                     abs(a),
                                     maximum(a, b),
                                     minimum(a, b),
                                     a & b,
                                     a | b,
                                     a ^ b,
                                     ~a,
                                     a << b,
                                     a >> b,
                                     sum(a),
                                     amax(a),
                                     a.to(i32),
                                     a.to(u32),
                                     a.to(i64),
                                     a < b,
                                     a <= b,
                                     a == small,
                                     a.to(boolean)});
  if (p.one_in(2)) return {y, 1, true};
  return {((y % 5).to(f32) - 2).expand(y.numel() == 1 ? y.shape() : shape), 2, true};
}

/// Ops that jump, on values that are exact. Products of coarse numbers are.
Drawn discrete(ValuePool& p) {
  const Drawn v = p.real(1);
  Tensor x = v.exact ? v.x : p.leaf(v.x.shape()).x;
  if (p.one_in(3)) {
    const Tensor coarse = floor(p.leaf({x.size(-1), p.size(x.numel())}).x * 2);
    x = matmul(floor(x * 2), coarse);
  }
  const Tensor y = p.leaf(x.shape()).x, m = p.mask(x.shape());
  const Tensor best = argmax(x, p.axis(x));
  const Tensor result = p.one_of<Tensor>({x < y, (x >= 0) & m, (x != y) ^ m, ~m | (x == 0), best,
                                          (x * 16).to(i32), (x * 4).to(u32), (x * 0x1p40).to(i64),
                                          (x > 0).to(f32), sum(m), where(m, x < 0, y < 0)});
  return {result, 1, true};
}

Drawn noise(ValuePool& p) {
  const Shape shape = p.shape();
  return p.one_in(2) ? Drawn{rand(p.graph, shape), 1, true} : Drawn{randn(p.graph, shape), 6};
}

/// A scalar that weighs each element of a few values differently.
Tensor objective(ValuePool& p) {
  Tensor total = p.graph.zeros({});
  for (const Drawn& v : p.smooth_values(1 + static_cast<int>(p.below(2)))) {
    const Tensor weighted = p.one_in(4) ? v.x : v.x * (rand(p.graph, v.x.shape()) - 0.5);
    total += sum(weighted) / std::sqrt(v.x.numel());
  }
  return total;
}

void take_gradients(ValuePool& p) {
  const Tensor y = objective(p);
  std::vector<Tensor> xs;
  for (const auto& [name, parameter] : p.graph.trainable()) xs.push_back(parameter);
  for (const Drawn& v : p.smooth_values(2)) xs.push_back(v.x);
  for (const Tensor& gradient : grad(y, xs)) {
    if (!p.one_in(4)) p.keep({gradient, 100, false, false});
  }
}

void train(ValuePool& p) {
  const Tensor y = objective(p);
  if (p.graph.trainable().empty()) return;
  const auto adaptive = [](const Descent& d) {
    const Tensor scale =
        d.moment("scale", [&](const Tensor& old) { return old * 0.5 + tanh(d.gradient); });
    return tanh(d.gradient) * rsqrt(1 + sum(square(d.gradient))) / sqrt(square(scale) + 1) * d.rate;
  };
  const double momentum = p.one_of({0.0, 0.0, 0.5}), decay = p.one_of({0.0, 0.1});
  const Optimizer optimizer =
      p.one_in(3) ? Optimizer{0.1, decay, adaptive} : Optimizer(Sgd{0.1, momentum, decay});
  const MinimizeOptions options{.clip = p.one_of({0.0, 0.0, 0.05})};
  // The small factor keeps the second step's parameters about as small as the first's.
  for (const auto& [name, x] : minimize(y * 0.125, optimizer, options)) p.keep({x});
}

/// Next values that read the old ones in other places, or that are another state's.
void update_states(ValuePool& p) {
  for (const Tensor& state : p.take_states()) {
    if (p.one_in(5)) continue;
    const int axis = state.dim() > 0 ? p.axis(state) : 0;
    Tensor next = state.dtype() == f32 ? tanh(p.partner(state.shape()).x + state) : ~state;
    if (state.dim() > 0 && state.size(axis) > 1 && p.one_in(2)) {
      const Tensor rest = state.slice(axis, 1, state.size(axis)), first = state.slice(axis, 0, 1);
      const Tensor id = p.ids({1}, state.size(axis));
      next = p.one_of<Tensor>({cat({rest, first}, axis), index_copy(state, axis, id, first),
                               state.transpose(0, axis).reshape(state.shape())});
    } else if (p.one_in(3)) {
      next = p.graph.state("twin" + std::to_string(state.id()), state.dtype(), state.shape());
      p.graph.update(next, state);
    }
    p.graph.update(state, next);
  }
}

}  // namespace

ir::Graph random_program(uint64_t seed, const RandomProgramOptions& options) {
  const int64_t by_seed = seed % 32 == 31 ? 100'000 : (seed % 2 == 0 ? 600 : 6'000);
  ValuePool p(seed, options.elements > 0 ? options.elements : by_seed);
  const auto extend = [&](int64_t count) {
    for (; count > 0; --count) {
      const auto recipe = p.one_of({unary,
                                    unary,
                                    unary,
                                    binary,
                                    binary,
                                    binary,
                                    view,
                                    view,
                                    view,
                                    joining,
                                    reducing,
                                    reducing,
                                    product,
                                    layer,
                                    layer,
                                    recurrence,
                                    normalization,
                                    embedding_layer,
                                    classification_loss,
                                    attention,
                                    long_attention,
                                    wide_loss,
                                    indexing,
                                    integer_arithmetic,
                                    discrete,
                                    noise});
      p.keep(recipe(p));
    }
  };
  extend(1 + p.below(seed % 4 == 3 ? 10 : 4));
  const int64_t ending = options.gradients ? 0 : p.below(3);
  if (ending == 0) take_gradients(p);
  if (ending == 1) train(p);
  if (ending == 0 && !options.gradients) extend(p.below(3));
  update_states(p);
  return p.graph.lower(p.outputs());
}

}  // namespace fg::testing
