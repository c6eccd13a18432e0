#include "codegen/gpu/emit_launch.h"

#include <llvm/Analysis/CFG.h>

#include <algorithm>

#include "codegen/gpu/emit_block_nest.h"
#include "ir/error.h"

namespace fg::codegen {
namespace {

using Space = ir::Buffer::Space;

constexpr unsigned global_space = 1;
constexpr size_t most_parameters = 512;
constexpr int resident_blocks = 2;  // on a multiprocessor; limits a thread to 128 registers

/// Whether 32 bits are enough for every offset and count, with room for overshoot.
bool is_small(const ir::Module& kernel) {
  constexpr int64_t limit = 1 << 30;
  bool small = std::ranges::all_of(kernel.buffers, [](const ir::Buffer& buffer) {
    return buffer.bytes() / ir::size_of(buffer.type.dtype) < limit;
  });
  for (const ir::Statement& task : kernel.kernels[0].body) {
    const auto& loop = std::get<ir::Loop>(task);
    for (const ir::Loop* own : {&loop, std::get_if<ir::Loop>(&loop.body.back())}) {
      small &= !own || std::ranges::all_of(own->axes, [](const ir::LoopAxis& axis) {
        return axis.extent.size < limit;
      });
    }
    ir::for_each_nest(loop.body, [&](const ir::Nest& nest) {
      small &= nest.points(nest.all_axes()) < limit;
      for (const ir::Instruction& instruction : nest.body) {
        for (const ir::Affine& position : instruction.index)
          small &= std::abs(position.constant) < limit;
      }
    });
  }
  return small;
}

llvm::Function* declare_launch(llvm::Module& into, const std::string& name, size_t parameters) {
  llvm::LLVMContext& context = into.getContext();
  if (parameters > most_parameters)
    fail("one operation uses {} tensors, but a GPU kernel takes {}", parameters - 2,
         most_parameters - 2);
  const std::vector<llvm::Type*> types(parameters, llvm::PointerType::get(context, global_space));
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(llvm::Type::getVoidTy(context), types, false),
                             llvm::Function::ExternalLinkage, name, into);
  function->setDoesNotThrow();
  function->addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
  return function;
}

void annotate(llvm::Function& function, const char* key, int value) {
  llvm::LLVMContext& context = function.getContext();
  auto* number = llvm::ConstantInt::get(llvm::Type::getInt32Ty(context), value);
  function.getParent()
      ->getOrInsertNamedMetadata("nvvm.annotations")
      ->addOperand(llvm::MDNode::get(
          context, {llvm::ValueAsMetadata::get(&function), llvm::MDString::get(context, key),
                    llvm::ValueAsMetadata::get(number)}));
}

/// Tells the assembler to unroll none of the function's loops.
void keep_loops_rolled(llvm::Function& function) {
  llvm::LLVMContext& context = function.getContext();
  llvm::MDNode* rolled =
      llvm::MDNode::get(context, llvm::MDString::get(context, "llvm.loop.unroll.disable"));
  llvm::SmallVector<std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  for (const auto& [latch, header] : back_edges) {
    llvm::MDNode* loop = llvm::MDNode::getDistinct(context, {nullptr, rolled});
    loop->replaceOperandWith(0, loop);
    const_cast<llvm::Instruction*>(latch->getTerminator())
        ->setMetadata(llvm::LLVMContext::MD_loop, loop);
  }
}

class LaunchEmitter {
 public:
  LaunchEmitter(Builder& b, llvm::Function& function, const ir::Module& kernel,
                const ir::Target& target)
      : b_(b), block_(b), frame_{b, target, kernel.buffers} {
    llvm::Argument* argument = function.arg_begin();
    for (const ir::Buffer& buffer : kernel.buffers) {
      frame_.addresses.push_back(
          buffer.space == Space::scratch ? block_.shared_memory(buffer.offset) : argument++);
    }
    fault_ = argument++;
    clock_ = argument;
    frame_.vectors_are_aligned = true;
    frame_.note_fault = [this](Value* id, int64_t bound) {
      Value* fault = b_.CreateOr(b_.CreateZExt(id, b_.getInt64Ty()), bound << 32);
      b_.CreateAtomicRMW(llvm::AtomicRMWInst::UMax, fault_, fault, {},
                         llvm::AtomicOrdering::Monotonic);
    };
  }

  /// Returns the bytes of shared memory that a block needs.
  int64_t emit(const ir::Kernel& kernel, bool overlaps) {
    if (overlaps) block_.take_turn();
    Value* is_first = b_.CreateIsNull(b_.CreateOr(block_.block(), block_.thread()));
    b_.when(b_.CreateAnd(is_first, b_.CreateIsNotNull(clock_)),
            [&] { b_.CreateStore(block_.nanoseconds(), clock_); });
    emit_tasks(kernel.body, 0);
    llvm::Function& function = *b_.GetInsertBlock()->getParent();
    annotate(function, "kernel", 1);
    annotate(function, "maxntidx", ir::block_threads);
    annotate(function, "minctasm", block_.needs_all_registers ? 1 : resident_blocks);
    // Left to itself, the assembler unrolls the products of these until it runs out of registers.
    if (has_steps_ || frame_.target.bfloat16) keep_loops_rolled(function);
    return block_.shared_bytes;
  }

 private:
  /// The tasks take consecutive blocks, from `first` on.
  void emit_tasks(std::span<const ir::Statement> tasks, int first) {
    const auto& loop = std::get<ir::Loop>(tasks[0]);
    if (tasks.size() == 1) return emit_task(loop, first);
    b_.when(
        b_.CreateICmpSLT(block_.block(), b_.count(first + loop.threads)),
        [&] { emit_task(loop, first); },
        [&] { emit_tasks(tasks.subspan(1), first + loop.threads); });
  }

  void emit_task(const ir::Loop& loop, int first) {
    frame_.thread = b_.plus(block_.block(), -first);
    int sharers = loop.threads;  // of each trip
    for (const ir::LoopAxis& axis : loop.axes) sharers /= static_cast<int>(axis.trips());
    block_.workspace_start = llvm::alignTo(scratch_bytes(loop), 64);
    block_.shared_bytes = std::max(block_.shared_bytes, block_.workspace_start);
    block_.start_task();
    frame_.take_trip(loop, frame_.thread, [&] { emit_statements(loop.body, sharers); });
  }

  void emit_statements(const ir::Block& statements, int sharers) {
    for (const ir::Statement& statement : statements) {
      if (const auto* loop = std::get_if<ir::Loop>(&statement)) return emit_steps(*loop);
      block_.start_nest();
      const auto& nest = std::get<ir::Nest>(statement);
      // No check runs beside a nest that writes a state, so the fault is settled by now.
      Value* may_write = writes_state(nest)
                             ? b_.CreateIsNull(b_.CreateLoad(b_.getInt64Ty(), fault_))
                             : b_.getTrue();
      emit_block_nest(frame_, block_, nest, sharers, may_write);
    }
  }

  /// A loop that each block takes whole. It ends its task.
  void emit_steps(const ir::Loop& loop) {
    has_steps_ = true;
    block_.barrier();  // for its flags
    b_.loop(b_.count(0), frame_.trips_of(loop), 1, [&](Value* trip) {
      frame_.take_trip(loop, trip, [&] {
        block_.forget();
        emit_statements(loop.body, 1);
      });
    });
  }

  bool writes_state(const ir::Nest& nest) const {
    return std::ranges::any_of(nest.body, [&](const ir::Instruction& access) {
      return access.writes() && frame_.buffers[access.buffer].space == Space::state;
    });
  }

  int64_t scratch_bytes(const ir::Loop& loop) const {
    int64_t end = 0;
    ir::for_each_nest(loop.body, [&](const ir::Nest& nest) {
      for (const ir::Instruction& access : nest.body) {
        if (!access.writes()) continue;
        const ir::Buffer& buffer = frame_.buffers[access.buffer];
        if (buffer.space == Space::scratch) end = std::max(end, buffer.offset + buffer.bytes());
      }
    });
    return end;
  }

  Builder& b_;
  ThreadBlock block_;
  Frame frame_;
  Value *fault_ = nullptr, *clock_ = nullptr;
  bool has_steps_ = false;  // a task has a loop within its blocks
};

}  // namespace

runtime::GpuCode emit_launch(llvm::Module& into, const std::string& name, const ir::Module& kernel,
                             const ir::Target& target) {
  const size_t scratch = std::ranges::count(kernel.buffers, Space::scratch, &ir::Buffer::space);
  llvm::Function* function = declare_launch(into, name, kernel.buffers.size() - scratch + 2);
  Builder b(llvm::BasicBlock::Create(into.getContext(), "", function));
  if (is_small(kernel)) b.narrow_counts();
  const bool overlaps = target.cpu == "sm_90";
  const int64_t shared_bytes =
      LaunchEmitter(b, *function, kernel, target).emit(kernel.kernels[0], overlaps);
  b.CreateRetVoid();
  return {name, {}, ir::block_threads, static_cast<size_t>(shared_bytes), overlaps};
}

int blocks_of(const ir::Kernel& kernel) {
  int blocks = 0;
  for (const ir::Statement& task : kernel.body) blocks += std::get<ir::Loop>(task).threads;
  return blocks;
}

}  // namespace fg::codegen
