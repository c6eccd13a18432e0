#include "ir/kernel_summary.h"

#include <algorithm>

namespace fg::ir {
namespace {

std::string_view op_name(const Instruction& instruction) {
  const bool is_indirect = instruction.uses().size() > instruction.operands.size();
  if (is_indirect && instruction.buffer != none) return instruction.writes() ? "scatter" : "gather";
  return instruction.op == Op::constant ? "" : info(instruction.op).name;
}

void add_up(const Module& module, const Block& block, double trips, KernelSummary& summary) {
  for (const Statement& statement : block) {
    if (const auto* loop = std::get_if<Loop>(&statement)) {
      double inner = trips;
      for (const LoopAxis& axis : loop->axes)
        inner *= static_cast<double>(axis.extent.size) / axis.tile;
      add_up(module, loop->body, inner, summary);
    }
    if (const auto* collective = std::get_if<Collective>(&statement)) {
      summary.ops.push_back({std::string(info(collective->op).name), 1});
    }
    const auto* nest = std::get_if<Nest>(&statement);
    if (!nest) continue;
    ++summary.nests;
    const std::vector<AxisSet> variation = nest->variation();
    for (ValueId value = 0; value < nest->size(); ++value) {
      const Instruction& instruction = (*nest)[value];
      if (instruction.buffer != none &&
          module.buffers[instruction.buffer].space == Buffer::Space::scratch) {
        const Buffer& scratch = module.buffers[instruction.buffer];
        summary.scratch_bytes = std::max(summary.scratch_bytes, scratch.offset + scratch.bytes());
      }
      const std::string_view name = op_name(instruction);
      if (name.empty()) continue;
      const double times =
          trips * nest->points(instruction.is_reduce() ? nest->all_axes() : variation[value]);
      auto op = std::ranges::find(summary.ops, name, &KernelSummary::OpCount::name);
      if (op == summary.ops.end()) op = summary.ops.insert(op, {std::string(name)});
      ++op->count;
      op->work += times * std::max(1, info(instruction.op).cost);
      if (instruction.dtype == DType::f32 && instruction.op != Op::constant) {
        summary.flops += instruction.op == Op::contract ? 2 * times : times;
      }
    }
  }
}

}  // namespace

std::string KernelSummary::op_list() const {
  constexpr size_t most_listed = 8;
  std::string text;
  for (size_t i = 0; i < std::min(most_listed, ops.size()); ++i) {
    text += (i == 0 ? "" : " ") + ops[i].name +
            (ops[i].count == 1 ? "" : "*" + std::to_string(ops[i].count));
  }
  return ops.empty() ? "copy" : ops.size() > most_listed ? text + " ..." : text;
}

KernelSummary summarize(const Module& module, const Kernel& kernel) {
  KernelSummary summary;
  add_up(module, kernel.body, 1, summary);
  std::ranges::sort(summary.ops, {}, [](const auto& op) { return std::pair(-op.work, op.name); });
  return summary;
}

}  // namespace fg::ir
