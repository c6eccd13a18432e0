#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/ops.h"
#include "ir/scalar.h"
#include "ir/types.h"

namespace fg::ir {

using NodeId = int;

/// One operation and its one result. `Op` says which attributes each op has.
struct Node {
  Op op = Op::constant;
  Type type;
  std::vector<NodeId> operands;
  std::vector<int64_t> integers;
  Scalar number;
  std::string text;

  bool operator==(const Node&) const = default;
};

struct Output {
  std::string name;
  NodeId value = 0;
};

/// After the step, `state` holds `value`. All updates see the states as they were before it.
struct Update {
  NodeId state = 0;
  NodeId value = 0;
};

/// One step as a pure function of inputs and states. Operands come before their users.
struct Graph {
  std::vector<Node> nodes;
  std::vector<Output> outputs;
  std::vector<Update> updates;

  const Node& operator[](NodeId id) const { return nodes[id]; }
  NodeId size() const { return static_cast<NodeId>(nodes.size()); }
};

/// Whether a small change in an operand can change the result.
bool passes_gradient(const Node& node);

/// The operand of a check, gather or scatter whose elements must be in [0, bound).
struct IdRange {
  NodeId ids = 0;
  int64_t bound = 0;
};

std::optional<IdRange> id_range(const Graph& graph, const Node& node);

/// Sliding windows along an axis. Element k of window t is at t * stride + k * dilation - padding,
/// and is zero outside the axis. Lowering takes them only without padding, which `simplify`
/// removes.
struct Windows {
  int64_t axis = 0, size = 1, stride = 1, dilation = 1, padding = 0;

  /// How many fit an axis of this length. None if the other numbers make no sense.
  int64_t count(int64_t length) const;
};

Windows windows_of(const Node& node);

/// The three terms of a contraction's einsum.
struct Einsum {
  std::string left, right, result;
};

inline constexpr std::string_view einsum_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

Einsum parse_einsum(const std::string& text);
std::string to_string(const Einsum& einsum);

}  // namespace fg::ir
