#include "codegen/routines.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include "codegen/object_cache.h"
#include "ir/kernel_summary.h"
#include "ir/kernel_text.h"

namespace fg::codegen {
namespace {

/// For debuggers and profilers: the kernel's chief ops, and some digits that set it apart.
std::string name_for(const ir::Module& kernel, const std::string& text) {
  constexpr size_t most_ops = 3, digits = 12;
  std::string name = "fg";
  const ir::KernelSummary summary = ir::summarize(kernel, kernel.kernels[0]);
  for (size_t i = 0; i < std::min(most_ops, summary.ops.size()); ++i)
    name += "_" + summary.ops[i].name;
  return name + "_" + digest(text).substr(0, digits);
}

/// Makes the least constant in the indices into each dimension of each parameter zero.
void move_origins_to_arguments(ir::Module& kernel, std::vector<Argument>& arguments) {
  using Dimension = std::pair<ir::BufferId, size_t>;
  const auto for_each_constant = [&](const auto& visit) {
    ir::for_each_nest(kernel, [&](ir::Nest& nest) {
      for (ir::Instruction& access : nest.body) {
        if (access.buffer == ir::none) continue;
        if (kernel.buffers[access.buffer].space == ir::Buffer::Space::scratch) continue;
        for (size_t dim = 0; dim < access.index.size(); ++dim) {
          visit(Dimension(access.buffer, dim), access.index[dim].constant);
        }
      }
    });
  };
  std::map<Dimension, int64_t> origins;
  for_each_constant([&](Dimension dimension, int64_t constant) {
    int64_t& origin = origins.try_emplace(dimension, constant).first->second;
    origin = std::min(origin, constant);
  });
  for_each_constant(
      [&](Dimension dimension, int64_t& constant) { constant -= origins[dimension]; });
  for (const auto& [dimension, origin] : origins) {
    const auto& [id, dim] = dimension;
    const ir::Buffer& buffer = kernel.buffers[id];
    arguments[id].offset += origin * buffer.strides[dim] * ir::size_of(buffer.type.dtype);
  }
}

}  // namespace

Routines find_routines(const ir::Module& module, bool for_gpu) {
  Routines result;
  std::unordered_map<std::string, int> by_text;
  for (const ir::Kernel& kernel : module.kernels) {
    RoutineCall& call = result.calls.emplace_back();
    ir::Module alone{.kernels = {{kernel.body}}, .threads = module.threads};
    std::map<ir::BufferId, ir::BufferId> parameters;
    ir::for_each_buffer(alone.kernels[0].body, [&](ir::BufferId& id) {
      const auto [parameter, is_new] = parameters.try_emplace(id, parameters.size());
      if (is_new) {
        const ir::Buffer& buffer = module.buffers[id];
        const bool is_scratch = buffer.space == ir::Buffer::Space::scratch;
        alone.add(is_scratch ? buffer : ir::Buffer{.type = buffer.type, .strides = buffer.strides});
        if (for_gpu && buffer.space == ir::Buffer::Space::state)
          alone.buffers.back().space = buffer.space;
        call.arguments.push_back({id});
      }
      id = parameter->second;
    });
    if (!for_gpu) move_origins_to_arguments(alone, call.arguments);
    const auto [known, is_new] = by_text.try_emplace(ir::to_string(alone), result.routines.size());
    if (is_new) result.routines.push_back({name_for(alone, known->first), std::move(alone)});
    call.routine = known->second;
  }
  return result;
}

const runtime::Memory& memory_of(const ir::Buffer& buffer, const runtime::Bindings& bindings) {
  if (buffer.space == ir::Buffer::Space::input) return bindings.inputs.at(buffer.name);
  return (buffer.space == ir::Buffer::Space::state ? bindings.states : bindings.outputs)
      .at(buffer.name);
}

}  // namespace fg::codegen
