#include "frontend/routing.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "frontend/graph.h"
#include "frontend/trace.h"
#include "ir/rounding.h"

namespace fg {
namespace {

/// Each block fetches its weights anew, and each group leaves part of a block spare. The square
/// root balances the two.
int64_t rows_of_a_block(int64_t rows, int64_t choices, int64_t groups) {
  constexpr double rows_that_a_fetch_costs = 32;
  const auto best = static_cast<int64_t>(std::sqrt(rows_that_a_fetch_costs * choices / groups));
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(best, 1, rows)));
}

/// Ids that the compiler can see to be in range, and so need no check.
Tensor limited(const Tensor& ids, int64_t bound) { return minimum(maximum(ids, 0), bound - 1); }

struct Queues {
  Tensor ahead;    // for each id, how many equal ones come before it
  Tensor lengths;  // for each group
};

/// Compares the ids of each short line in pairs, and keeps running counts only between lines.
Queues queue_up(const Tensor& ids, int64_t groups) {
  const Graph graph = ids.graph();
  const int64_t count = ids.numel(), length = std::min<int64_t>(count, 32);
  const Tensor lines =
      pad(ids, 0, 0, ir::round_up(count, length) - count, groups).reshape({-1, length});
  const Tensor position = graph.arange(length), others = lines.unsqueeze(1);
  const Tensor in_line =
      sum((others == lines.unsqueeze(2)) & (position < position.unsqueeze(1)), -1);
  const Tensor counts = sum(others == graph.arange(groups).unsqueeze(1), -1);
  const Tensor running = cumsum(counts, 0);
  const Tensor before_line = take_along_axis(running - counts, limited(lines, groups), 1);
  return {(before_line + in_line).flatten().slice(0, 0, count), running.select(0, -1)};
}

}  // namespace

Routing::Routing(const Arg& choices, int64_t groups) {
  if (choices.dim() == 0) choices.trace().fail("Routing: the choices need an axis, even of one");
  const Graph graph = choices.graph();
  const Tensor ids = check_ids(choices, groups).flatten();
  const int64_t count = ids.numel(), each = choices.size(-1);
  const int64_t rows = rows_of_a_block(count / each, count, groups);
  const int64_t blocks = (count + std::min(count, groups) * (rows - 1)) / rows;

  const auto [ahead, lengths] = queue_up(ids, groups);
  const Tensor taken = floor_divide(lengths + (rows - 1), rows), ends = cumsum(taken);
  const Tensor places = limited((ends - taken)[ids] * rows + ahead, blocks * rows);
  owners_ = limited(sum(ends <= graph.arange(blocks).unsqueeze(1), -1), groups);
  sources_ = index_copy(graph.full({blocks * rows}, 0, i32), 0, places,
                        floor_divide(graph.arange(count), each))
                 .reshape({blocks, rows});
  places_ = places.reshape(choices.shape());
  counts_ = lengths;
}

Tensor Routing::dispatch(const Arg& x) const {
  if (x.dim() != places_.dim() ||
      !std::equal(x.shape().begin(), x.shape().end() - 1, places_.shape().begin())) {
    x.trace().fail("dispatch: rows of {} do not suit choices of {}", describe(x),
                   describe(places_));
  }
  return x.reshape({-1, x.size(-1)})[sources_];
}

Tensor Routing::linear(const Arg& blocks, const Arg& weight, const Tensor& bias) const {
  if (weight.dim() != 3 || weight.size(0) != counts_.numel()) {
    weight.trace().fail("linear: {} is not one matrix for each of {} groups", describe(weight),
                        counts_.numel());
  }
  const Tensor y = einsum("nri,noi->nro", blocks, weight[owners_]);
  return bias.defined() ? y + bias[owners_].unsqueeze(1) : y;
}

Tensor Routing::collect(const Arg& blocks) const {
  if (blocks.dim() != 3 || Shape{blocks.size(0), blocks.size(1)} != sources_.shape()) {
    blocks.trace().fail("collect: {} is not {} blocks of {} rows", describe(blocks),
                        sources_.size(0), sources_.size(1));
  }
  return blocks.flatten(0, 1)[places_];
}

}  // namespace fg
