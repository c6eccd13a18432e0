#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace fg::ir {

/// The primitives. `integers`, `number` and `text` below are the attributes of a `Node`.
enum class Op : uint8_t {
  input,     // text: its name
  state,     // text: its name. Keeps its value between steps, unless the graph updates it
  constant,  // number: the value of every element
  iota,      // integers: {axis}. Each element's position along that axis, as i32

  // Elementwise: every operand has the result's shape. Integer arithmetic wraps.
  neg,
  abs,
  exp,
  log,
  sqrt,
  tanh,
  erf,
  sin,
  cos,
  floor,
  bit_not,  // logical on bool, as are and, or and xor
  cast,     // float to integer truncates and saturates, with 0 for NaN; to bool is `!= 0`
  add,
  sub,
  mul,
  div,  // integers round down, as in Python; an integer divided by 0 is 0
  rem,  // integers only; has the divisor's sign, and is 0 for a divisor of 0
  max,  // NaN if either operand is
  min,
  bit_and,
  bit_or,
  bit_xor,
  shl,  // shift counts are taken modulo the width
  shr,  // arithmetic on signed types
  eq,
  ne,
  lt,
  le,
  select,  // (condition, if true, if false)
  check,   // integers: {bound}. Its i32 operand; the step fails if one is outside [0, bound)

  // Views: other indices for the same elements.
  reshape,
  permute,    // integers: result axis i is operand axis integers[i]
  broadcast,  // same rank; repeats axes of size one
  slice,      // integers: {axis, start}. The result's shape gives the length
  window,     // integers: `Windows`, in order. They take the axis's place, and a new last axis runs
              // over each

  concat,      // integers: {axis}. Any number of operands; padding is a concat with constants
  reduce_sum,  // integers: the axes, ascending. They stay, with size one
  reduce_max,
  contract,     // text: an f32 einsum such as "ik,jk->ij". Each letter is in two or three terms
  gather,       // (table, ids): table[ids] along axis 0. The i32 ids must be in range
  scatter_add,  // (base, ids, rows): base with rows added at base[ids]
  scatter_set,  // the same, replacing. Of repeated ids the last wins

  stop_gradient,
  grad,  // (y, x): the gradient of the scalar y with respect to x. Autodiff expands it

  // For steps that span several processes, called ranks.
  batch,    // its operand, whose axis 0 they may share out
  all_sum,  // each element's sum over the ranks
  all_max,
};

enum class OpKind : uint8_t { leaf, elementwise, view, structured, derivative, ranks };

/// The element types that an op takes.
enum class Domain : uint8_t { any, real, numeric, integer, bits };

struct OpInfo {
  Op op;
  std::string_view name;
  OpKind kind;
  int arity;  // -1: one or more
  Domain domain;
  int cost;  // vector instructions for each result, roughly
};

const OpInfo& info(Op op);
std::optional<Op> op_named(std::string_view name);

inline bool is_named_leaf(Op op) { return op == Op::input || op == Op::state; }
inline bool is_elementwise(Op op) { return info(op).kind == OpKind::elementwise; }
inline bool is_view(Op op) { return info(op).kind == OpKind::view; }
inline bool is_comparison(Op op) { return op >= Op::eq && op <= Op::le; }
inline bool is_reduction(Op op) { return op == Op::reduce_sum || op == Op::reduce_max; }
inline bool is_collective(Op op) { return op == Op::all_sum || op == Op::all_max; }
inline bool is_scatter(Op op) { return op == Op::scatter_add || op == Op::scatter_set; }

}  // namespace fg::ir
