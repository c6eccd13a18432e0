// No expression draws twice, because C++ leaves the order of operands open and a seed must mean one
// program.
#include "tests/support/recipes.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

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

/// Too long for one nest, and for the limits of the passes that look along chains.
Drawn long_chain(ValuePool& p) {
  const Drawn v = p.real();
  const bool branches = p.one_in(2);
  Tensor x = v.x;
  for (int64_t link = p.one_of({12, 50}); link > 0; --link) {
    x = (branches ? x * 0.75 + x * 0.125 : x * 0.875) + 0.125;
  }
  return from(x, std::max(v.bound, 1.0), {v});
}

/// What the rules of algebra look for, and other recipes seldom leave.
Drawn redundancy(ValuePool& p) {
  const Drawn a = p.real(1), b = p.exactly(a.x.shape());
  const Tensor &x = a.x, &y = b.x, m = p.mask(x.shape()), n = p.leaf(x.shape(), i32).x;
  const Tensor no = m & false, yes = m | true, ones = x.graph().ones(x.shape());
  const int axis = p.axis(x);
  const int64_t length = x.size(axis);
  const Tensor both = cat({x, y}, axis), repeated = x.unsqueeze(0).expand(stack({x, x, x}).shape());
  const Tensor result = p.one_of<Tensor>(
      {-x + (y - -(-(-x))), where(~~m & yes, x, y) + where(no | m, y, y),
       where(yes, x, where(no, x, y)), where(m, where(~m | (n < 9), x, y), y),
       where(~m, where(m, x, y), x), x * ((((n ^ 0) << 0) + n * 0 + (1 | n)) % 2),
       where(x.to(i32).to(f32).to(boolean) | yes, x, y), cat({cat({ones, ones}, axis)}, axis),
       both.slice(axis, 1, 2 * length).slice(axis, 0, length),
       cat({both, x}, axis).slice(axis, length / 2, 2 * length + 1),
       x.transpose(0, axis).transpose(0, -1), repeated.flatten(), repeated.slice(axis + 1, 0, 1),
       einsum("ai,ai->a", repeated.flatten(1), stack({x, y, x}).flatten(1)) / x.numel(),
       sum(unfold(x, axis, std::min<int64_t>(length, 4), {.padding = 1}), -1) / 4});
  return from(result, 2 * (a.bound + b.bound), {a, b});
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

/// Tall or deep enough to be blocked, and wide enough for its factors to be packed.
Drawn large_product(ValuePool& p) {
  if (!p.is_roomy() || p.one_in(2)) return product(p);
  const auto sizes = p.one_of<Shape>({{1200, 3, 17}, {2, 70'000, 1}, {33, 70, 40}, {32, 32, 256}});
  const Drawn a = p.exactly({sizes[0], sizes[1]}), b = p.exactly({sizes[1], sizes[2]});
  return from(mean(tanh(matmul(a.x, b.x) / std::sqrt(sizes[1])), 0), 1, {a, b});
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
  const int64_t source = p.below(3), direction = p.one_of({1, 1, -1}),
                first = direction < 0 ? -1 : 0;
  std::vector<Tensor> states{p.leaf({batch, width}).x};
  for (int64_t step = 0; step < steps; ++step) {
    const Tensor x = source == 0 ? table[ids[step]] : series.x.select(1, first + direction * step);
    const Tensor carried = matmul(states.back(), w.x) / width;
    const Tensor taken = source == 1 ? einsum("oi,bi->bo", u, sin(x)) : linear(x, u);
    states.push_back(tanh(taken + carried));
  }
  return from(p.one_in(2) ? states.back() : stack(states, 1), 2, {series, w});
}

/// Over one axis or two, with the windows kept apart or flattened into the features.
Drawn convolution(ValuePool& p) {
  const int64_t channels = p.size(100), length = 5 + p.size(channels * 20),
                outputs = p.size(length * channels * 9);
  const Drawn signal = p.leaf({1 + p.below(2), length, p.one_of({1, 4, 5}), channels});
  Tensor windows = signal.x;
  for (int axis = 1, axes = signal.x.size(2) > 1 ? 2 : 1; axis <= axes; ++axis) {
    const WindowOptions options{p.one_of({1, 1, 1, 2, 5}), p.below(3),
                                axis == 1 ? 1 + p.below(2) : 1};
    windows = unfold(windows, axis, 1 + p.below(3), options);
  }
  const bool is_line = windows.dim() == 5;
  const Drawn w = p.leaf({outputs, channels, windows.size(4), is_line ? 1 : windows.size(5)});
  const Tensor filters = is_line ? w.x.squeeze(-1) : w.x;
  const Tensor sums = p.one_of<Tensor>(
      {einsum(is_line ? "bhwci,oci->bohw" : "bhwcij,ocij->bohw", windows, filters),
       linear(windows.flatten(3), w.x.flatten(1)),
       linear(windows.transpose(3, 4).flatten(3), w.x.flatten(1)),
       einsum(is_line ? "bhwci,ci->bchw" : "bhwcij,cij->bchw", windows, filters[0])});
  const Tensor y = tanh(sums / std::sqrt(w.x.numel() / outputs));
  if (p.one_in(2)) return from(y, 1, {signal, w});
  return {tanh(grad(sum(y), signal.x) / outputs), 1, false, false};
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
  if (p.one_in(3)) {
    const Tensor looked_up = table.x[p.ids({p.size(width), slots}, rows)];
    const Tensor normal = layer_norm(looked_up, p.leaf({width}).x, {}, 0.25);
    return dense_layer(p, from(p.one_in(2) ? normal : normal.flatten(1), 16, {table}));
  }
  if (p.one_in(3)) {
    const Tensor many = table.x[p.ids({p.size(width), slots}, rows)].flatten(1);
    const Tensor matrix = p.leaf({3, slots * width}).x / (slots * width);
    return from(einsum("oi,bi->ob", matrix, many), 2 * table.bound, {table});
  }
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

/// Products whose matrices are picked by ids: for each row, or for blocks of sorted rows.
Drawn picked_layer(ValuePool& p) {
  const int64_t groups = 1 + p.below(5), width = p.size(groups * 8), rows = p.size(width * 4);
  const int64_t outputs = p.size(std::max(rows * 2, groups * width));
  const Drawn x = p.exactly({rows, width}), w = p.exactly({groups, outputs, width});
  const Tensor scaled = x.x / width;
  if (p.one_in(2)) {
    const Tensor many = stack({scaled, -scaled, sin(scaled)}, 1), own = w.x[p.ids({rows}, groups)];
    return from(einsum(p.one_of({"nri,noi->nro", "nri,noi->onr"}), many, own), x.bound * w.bound,
                {x, w});
  }
  const Tensor scores = p.leaf({rows, groups}).x.detach();
  const Routing routing(topk(scores, std::min<int64_t>(groups, 1 + p.below(2))).indices, groups);
  const Tensor y = routing.linear(routing.dispatch(scaled), w.x, p.leaf({groups, outputs}).x);
  return from(routing.collect(tanh(y)), 1, {x, w});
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

/// A recipe that is listed again is drawn more often.
// clang-format off
constexpr std::array recipes{
    unary, unary, unary, binary, binary, binary, long_chain, redundancy, redundancy,
    view, view, view, joining, joining, reducing, reducing, indexing, indexing,
    product, large_product, layer, layer, recurrence, normalization, embedding_layer, picked_layer, convolution,
    classification_loss, wide_loss, attention, long_attention, integer_arithmetic, discrete, noise};
// clang-format on

}  // namespace

Drawn follow_any_recipe(ValuePool& p) { return recipes[p.below(recipes.size())](p); }

}  // namespace fg::testing
