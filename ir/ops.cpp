#include "ir/ops.h"

#include <algorithm>
#include <array>

namespace fg::ir {
namespace {

using enum OpKind;
using enum Domain;

constexpr std::array op_table{
    OpInfo{Op::input, "input", leaf, 0, any, 0},
    OpInfo{Op::state, "state", leaf, 0, any, 0},
    OpInfo{Op::constant, "constant", leaf, 0, any, 0},
    OpInfo{Op::iota, "iota", leaf, 0, any, 0},
    OpInfo{Op::neg, "neg", elementwise, 1, numeric, 1},
    OpInfo{Op::abs, "abs", elementwise, 1, numeric, 1},
    OpInfo{Op::exp, "exp", elementwise, 1, real, 12},
    OpInfo{Op::log, "log", elementwise, 1, real, 18},
    OpInfo{Op::sqrt, "sqrt", elementwise, 1, real, 8},
    OpInfo{Op::tanh, "tanh", elementwise, 1, real, 18},
    OpInfo{Op::erf, "erf", elementwise, 1, real, 24},
    OpInfo{Op::sin, "sin", elementwise, 1, real, 30},
    OpInfo{Op::cos, "cos", elementwise, 1, real, 30},
    OpInfo{Op::floor, "floor", elementwise, 1, real, 1},
    OpInfo{Op::bit_not, "not", elementwise, 1, bits, 1},
    OpInfo{Op::cast, "cast", elementwise, 1, any, 1},
    OpInfo{Op::add, "add", elementwise, 2, numeric, 1},
    OpInfo{Op::sub, "sub", elementwise, 2, numeric, 1},
    OpInfo{Op::mul, "mul", elementwise, 2, numeric, 1},
    OpInfo{Op::div, "div", elementwise, 2, numeric, 8},
    OpInfo{Op::rem, "rem", elementwise, 2, integer, 8},
    OpInfo{Op::max, "max", elementwise, 2, numeric, 2},
    OpInfo{Op::min, "min", elementwise, 2, numeric, 2},
    OpInfo{Op::bit_and, "and", elementwise, 2, bits, 1},
    OpInfo{Op::bit_or, "or", elementwise, 2, bits, 1},
    OpInfo{Op::bit_xor, "xor", elementwise, 2, bits, 1},
    OpInfo{Op::shl, "shl", elementwise, 2, integer, 1},
    OpInfo{Op::shr, "shr", elementwise, 2, integer, 1},
    OpInfo{Op::eq, "eq", elementwise, 2, any, 1},
    OpInfo{Op::ne, "ne", elementwise, 2, any, 1},
    OpInfo{Op::lt, "lt", elementwise, 2, numeric, 1},
    OpInfo{Op::le, "le", elementwise, 2, numeric, 1},
    OpInfo{Op::select, "select", elementwise, 3, any, 1},
    OpInfo{Op::check, "check", elementwise, 1, integer, 3},
    OpInfo{Op::reshape, "reshape", view, 1, any, 0},
    OpInfo{Op::permute, "permute", view, 1, any, 0},
    OpInfo{Op::broadcast, "broadcast", view, 1, any, 0},
    OpInfo{Op::slice, "slice", view, 1, any, 0},
    OpInfo{Op::window, "window", view, 1, any, 0},
    OpInfo{Op::concat, "concat", structured, -1, any, 0},
    OpInfo{Op::reduce_sum, "reduce_sum", structured, 1, numeric, 1},
    OpInfo{Op::reduce_max, "reduce_max", structured, 1, numeric, 2},
    OpInfo{Op::contract, "contract", structured, 2, real, 1},
    OpInfo{Op::gather, "gather", structured, 2, any, 1},
    OpInfo{Op::scatter_add, "scatter_add", structured, 3, numeric, 1},
    OpInfo{Op::scatter_set, "scatter_set", structured, 3, any, 1},
    OpInfo{Op::stop_gradient, "stop_gradient", derivative, 1, any, 0},
    OpInfo{Op::grad, "grad", derivative, 2, real, 0},
    OpInfo{Op::batch, "batch", ranks, 1, any, 0},
    OpInfo{Op::all_sum, "all_sum", ranks, 1, numeric, 1},
    OpInfo{Op::all_max, "all_max", ranks, 1, numeric, 1},
};

static_assert(op_table.size() == static_cast<size_t>(Op::all_max) + 1 &&
                  std::ranges::is_sorted(op_table, {}, &OpInfo::op),
              "the table has one row for each op, in the enum's order");

}  // namespace

const OpInfo& info(Op op) { return op_table[static_cast<size_t>(op)]; }

std::optional<Op> op_named(std::string_view name) {
  const auto* row = std::ranges::find(op_table, name, &OpInfo::name);
  return row == op_table.end() ? std::nullopt : std::optional(row->op);
}

}  // namespace fg::ir
