#pragma once

#include <compare>
#include <optional>
#include <vector>

#include "ir/graph.h"
#include "passes/op_axes.h"

namespace fg::passes {

/// How the ranks hold a tensor between them.
struct Form {
  enum class Kind : uint8_t {
    whole,    // each has all of it
    split,    // each has its share of the split axis
    sum,      // it is the sum of what they have
    maximum,  // it is the largest of what they have
  };
  Kind kind = Kind::whole;
  /// The split axis lies in this dimension, which a reshape may have merged with others.
  int dim = no_dim;
  /// The positions of that dimension that one position of the axis covers.
  int64_t stride = 1;

  /// Whole, if there is no such dimension.
  static Form along(int dim, int64_t stride = 1) {
    return dim == no_dim ? Form() : Form{Kind::split, dim, stride};
  }
  bool is_split() const { return kind == Kind::split; }
  auto operator<=>(const Form&) const = default;
};

/// One way for the ranks to compute an op with no messages.
struct Placement {
  Form result;
  std::vector<Form> operands;
  bool splits_table = false;  // ids must be translated into the rank's own rows
};

/// Follows a split axis of `size` positions through single ops.
class SplitRules {
 public:
  SplitRules(const ir::Graph& graph, int64_t size) : graph_(graph), size_(size) {}

  /// The placement that takes an operand in this split form, if there is one.
  std::optional<Placement> from_operand(ir::NodeId id, int operand, Form form) const;
  /// The placement that gives the result in this split form, if there is one.
  std::optional<Placement> for_result(ir::NodeId id, Form form) const;

 private:
  std::optional<Placement> along(ir::NodeId id, const OpAxis& axis, int64_t stride) const;
  std::optional<Form> reshaped(Form form, ir::NodeId from, ir::NodeId to) const;

  const ir::Graph& graph_;
  int64_t size_;
};

}  // namespace fg::passes
