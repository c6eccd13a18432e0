#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/builder.h"
#include "passes/simplify/bounds.h"

namespace fg::passes {

/// A builder that simplifies each node as it is added, and never holds two equal ones. Rules build
/// their answers with it, so those are simplified in turn.
class Rewriter : public ir::Builder {
 public:
  ir::Graph run(const ir::Graph& graph);
  ir::NodeId add(ir::Node node) override;

  /// The node, if it has that op and a rule may look into it.
  const ir::Node* match(ir::NodeId id, ir::Op op) const;
  /// The same, if also nothing else uses it: then a rule replaces it, and does not repeat its work.
  const ir::Node* match_only_use(ir::NodeId id, ir::Op op) const;
  bool is_constant(ir::NodeId id, double value) const;
  Bounds bounds(ir::NodeId id) const { return facts_[id].bounds; }
  ir::NodeId filled(const ir::Type& type, ir::Scalar value);

 private:
  struct Facts {
    int uses = 0;
    bool opaque = false;  // a `grad` is taken with respect to it
    Bounds bounds;
  };

  ir::NodeId append(ir::Node node, bool opaque);

  std::vector<Facts> facts_;
  std::unordered_multimap<size_t, ir::NodeId> by_hash_;
};

/// What a rule gives: a node with the same value, or nothing if the rule does not apply. A finite
/// result may change in its rounding and in the sign of a zero; NaN and infinity stay.
using Rewrite = std::optional<ir::NodeId>;

Rewrite simplify_elementwise(Rewriter& r, const ir::Node& node);
Rewrite simplify_view(Rewriter& r, const ir::Node& node);
Rewrite simplify_structured(Rewriter& r, const ir::Node& node);
/// Keeps arithmetic on scatters into zeros to the rows that they touch. Alone among the rules it
/// assumes something: that a scalar factor is finite, so that the other rows stay zero.
Rewrite simplify_sparse(Rewriter& r, const ir::Node& node);

}  // namespace fg::passes
