// Sending each row of a tensor through weights of its own choice, as mixtures of experts do.
#pragma once

#include "frontend/ops.h"

namespace fg {

/// Sorts rows by the groups that they choose, into blocks that each belong to one group. There is
/// room for the least even choice, so no row is dropped. Spare places repeat the first row.
class Routing {
 public:
  /// `choices` are [..., k] integers below `groups`: k for each row.
  Routing(const Arg& choices, int64_t groups);

  /// From [..., width] to [blocks, rows, width].
  Tensor dispatch(const Arg& x) const;
  /// Each block through its own group's weight, of [groups, outputs, inputs], and bias.
  Tensor linear(const Arg& blocks, const Arg& weight, const Tensor& bias = {}) const;
  /// From [blocks, rows, width] to [..., k, width]: what became of each choice.
  Tensor collect(const Arg& blocks) const;

  /// i32 [blocks]: the group of each.
  const Tensor& owners() const { return owners_; }
  /// i32 [groups]: how often each was chosen.
  const Tensor& counts() const { return counts_; }

 private:
  Tensor owners_, counts_;
  Tensor places_;   // [..., k]: where each choice lies, among the rows of all blocks
  Tensor sources_;  // [blocks, rows]: the row that lies there
};

}  // namespace fg
