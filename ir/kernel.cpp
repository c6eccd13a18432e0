#include "ir/kernel.h"

#include <algorithm>
#include <utility>

#include "ir/error.h"

namespace fg::ir {

int64_t Buffer::bytes() const {
  if (strides.empty()) return type.bytes();
  int64_t last = 0;
  for (size_t dim = 0; dim < strides.size(); ++dim) last += (type.shape[dim] - 1) * strides[dim];
  return (last + 1) * size_of(type.dtype);
}

bool Loop::operator==(const Loop&) const = default;

BufferId Module::add(Buffer buffer) {
  buffers.push_back(std::move(buffer));
  return static_cast<BufferId>(buffers.size()) - 1;
}

int64_t Module::bytes(Buffer::Space space) const {
  int64_t end = 0;
  for (const Buffer& buffer : buffers) {
    if (buffer.space == space) end = std::max(end, buffer.offset + buffer.bytes());
  }
  return end;
}

void for_each_nest(const Block& block, const std::function<void(const Nest&)>& visit) {
  for (const Statement& statement : block) {
    if (const auto* nest = std::get_if<Nest>(&statement)) visit(*nest);
    if (const auto* loop = std::get_if<Loop>(&statement)) for_each_nest(loop->body, visit);
  }
}

void for_each_nest(Block& block, const std::function<void(Nest&)>& visit) {
  for_each_nest(std::as_const(block), [&](const Nest& nest) { visit(const_cast<Nest&>(nest)); });
}

void for_each_nest(Module& module, const std::function<void(Nest&)>& visit) {
  for (Kernel& kernel : module.kernels) for_each_nest(kernel.body, visit);
}

void for_each_buffer(Statement& statement, const std::function<void(BufferId&)>& visit) {
  if (auto* loop = std::get_if<Loop>(&statement)) {
    for (LoopAxis& axis : loop->axes) {
      if (axis.flags != none) visit(axis.flags);
    }
    for_each_buffer(loop->body, visit);
  } else if (auto* find = std::get_if<FindSpans>(&statement)) {
    visit(find->flags);
    visit(find->spans);
  } else if (auto* collective = std::get_if<Collective>(&statement)) {
    visit(collective->buffer);
  } else {
    Nest& nest = std::get<Nest>(statement);
    for (Axis& axis : nest.axes) {
      if (axis.spans != none) visit(axis.spans);
    }
    for (Instruction& instruction : nest.body) {
      if (instruction.buffer != none) visit(instruction.buffer);
    }
  }
}

void for_each_buffer(Block& block, const std::function<void(BufferId&)>& visit) {
  for (Statement& statement : block) for_each_buffer(statement, visit);
}

void remove_unused_buffers(Module& module) {
  std::vector<Buffer> all = std::exchange(module.buffers, {});
  std::vector<BufferId> renamed(all.size(), none);
  for (Kernel& kernel : module.kernels) {
    for_each_buffer(kernel.body, [&](BufferId& id) {
      if (renamed[id] == none) renamed[id] = module.add(std::move(all[id]));
      id = renamed[id];
    });
  }
}

bool is_threaded(const Statement& statement) {
  const auto* loop = std::get_if<Loop>(&statement);
  return loop && (loop->is_shared() || is_threaded(loop->body));
}

bool is_threaded(const Block& block) {
  return std::ranges::any_of(block,
                             [](const Statement& statement) { return is_threaded(statement); });
}

bool has_check(const Block& block) {
  bool found = false;
  for_each_nest(block, [&](const Nest& nest) { found |= nest.has_check(); });
  return found;
}

const Collective* as_collective(const Kernel& kernel) {
  return kernel.body.size() == 1 ? std::get_if<Collective>(kernel.body.data()) : nullptr;
}

Block take_statements(Module& module) {
  Block statements;
  for (Kernel& kernel : std::exchange(module.kernels, {}))
    std::ranges::move(kernel.body, std::back_inserter(statements));
  return statements;
}

std::vector<Nest> take_nests(Module& module) {
  std::vector<Nest> nests;
  for (Statement& statement : take_statements(module)) {
    auto* nest = std::get_if<Nest>(&statement);
    if (!nest) fail("this pass must come before loops are formed");
    nests.push_back(std::move(*nest));
  }
  return nests;
}

void put_nests(Module& module, std::vector<Nest> nests) {
  for (Nest& nest : nests) {
    if (!nest.body.empty()) module.kernels.emplace_back().body.emplace_back(std::move(nest));
  }
  remove_unused_buffers(module);
}

}  // namespace fg::ir
