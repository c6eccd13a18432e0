#include "codegen/emit_kernel.h"

#include "codegen/emit_nest.h"
#include "codegen/targets.h"
#include "runtime/worker.h"

namespace fg::codegen {
namespace {

class KernelEmitter {
 public:
  explicit KernelEmitter(Frame& frame) : frame_(frame), b_(frame.b) {}

  /// A block that every thread enters. They meet around each statement that they share.
  void emit_together(const ir::Block& block) {
    for (size_t i = 0; i < block.size(); ++i) {
      const bool threaded = ir::is_threaded(block[i]);
      if (i > 0 && (threaded || ir::is_threaded(block[i - 1]))) barrier();
      if (threaded) {
        emit_loop(std::get<ir::Loop>(block[i]));
      } else {
        b_.when(b_.CreateIsNull(frame_.thread), [&] { emit_alone(block[i]); });
      }
    }
  }

 private:
  void emit_alone(const ir::Statement& statement) {
    if (const auto* nest = std::get_if<ir::Nest>(&statement)) emit_nest(frame_, *nest);
    if (const auto* loop = std::get_if<ir::Loop>(&statement)) emit_loop(*loop);
    if (const auto* find = std::get_if<ir::FindSpans>(&statement)) emit_find_spans(*find);
  }

  void barrier() {
    Value* function =
        b_.CreateLoad(b_.getPtrTy(), frame_.worker_field(offsetof(runtime::Worker, barrier)));
    b_.CreateCall(llvm::FunctionType::get(b_.getVoidTy(), {b_.getPtrTy()}, false), function,
                  {frame_.worker});
  }

  void emit_loop(const ir::Loop& loop) {
    Value *begin = b_.count(0), *end = frame_.trips_of(loop), *threads = b_.count(loop.threads);
    const bool cyclic = loop.sharing == ir::Loop::Sharing::cyclic;
    if (cyclic) {
      begin = b_.CreateSelect(b_.CreateICmpSLT(frame_.thread, threads), frame_.thread, end);
    } else if (loop.is_shared()) {
      const auto boundary = [&, trips = end](Value* thread) {
        return b_.CreateUDiv(b_.CreateMul(b_.min(thread, threads), trips), threads);
      };
      begin = boundary(frame_.thread);
      end = boundary(b_.plus(frame_.thread, 1));
    }
    b_.loop(begin, end, cyclic ? loop.threads : 1, [&](Value* trip) {
      frame_.take_trip(loop, trip, [&] {
        if (!loop.is_shared() && ir::is_threaded(loop.body)) {
          emit_together(loop.body);
          barrier();
        } else {
          for (const ir::Statement& statement : loop.body) emit_alone(statement);
        }
      });
    });
  }

  /// Notes each place where the flags change. A last, unset flag closes the last run.
  void emit_find_spans(const ir::FindSpans& find) {
    Value* spans = frame_.addresses[find.spans];
    const int64_t blocks = frame_.buffers[find.flags].type.elements();
    llvm::AllocaInst* edges = b_.variable(b_.count(0));
    const auto note = [&](Value* is_set, Value* position) {
      Value* count = b_.read(edges);
      b_.when(b_.CreateICmpNE(is_set, b_.CreateTrunc(count, b_.getInt1Ty())), [&] {
        Value* next = b_.plus(count, 1);
        b_.CreateStore(position, b_.CreateGEP(b_.getInt64Ty(), spans, next));
        b_.CreateStore(next, edges);
      });
    };
    b_.loop(b_.count(0), b_.count(blocks), 1, [&](Value* block) {
      Value* flag = b_.CreateLoad(
          b_.getInt8Ty(), b_.CreateGEP(b_.getInt8Ty(), frame_.addresses[find.flags], block));
      Value* is_set = b_.CreateIsNotNull(flag);
      note(is_set, b_.times(block, ir::FindSpans::block));
    });
    note(b_.getFalse(), b_.count(find.size));
    b_.CreateStore(b_.CreateLShr(b_.read(edges), 1), spans);
  }

  Frame& frame_;
  Builder& b_;
};

}  // namespace

int64_t emit_kernel(llvm::Module& into, const std::string& name, const ir::Module& kernel,
                    const ir::Target& target) {
  Builder b(into.getContext());
  auto* type = llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getPtrTy()}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, name, into);
  function->setDoesNotThrow();
  function->addFnAttr("target-features", extra_features(target));
  function->addFnAttr("prefer-vector-width", std::to_string(32 * target.lanes));
  b.SetInsertPoint(llvm::BasicBlock::Create(into.getContext(), "", function));

  const ir::Block& body = kernel.kernels[0].body;
  Frame frame{b, target, kernel.buffers, {}, function->getArg(1), b.count(0)};
  frame.note_fault = [&](Value* id, int64_t bound) {
    constexpr size_t fault = offsetof(runtime::Worker, fault);
    b.CreateStore(b.CreateSExt(id, b.getInt64Ty()),
                  frame.worker_field(fault + offsetof(runtime::IndexFault, id)));
    b.CreateStore(b.count(bound), frame.worker_field(fault + offsetof(runtime::IndexFault, bound)));
  };
  if (ir::is_threaded(body)) {
    frame.thread =
        b.CreateLoad(b.getInt64Ty(), frame.worker_field(offsetof(runtime::Worker, thread)));
  }
  Value* scratch =
      b.CreateLoad(b.getPtrTy(), frame.worker_field(offsetof(runtime::Worker, scratch)));
  for (const ir::Buffer& buffer : kernel.buffers) {
    Value* entry = b.CreateConstGEP1_64(b.getPtrTy(), function->getArg(0), frame.addresses.size());
    frame.addresses.push_back(buffer.space == ir::Buffer::Space::scratch
                                  ? b.CreateConstGEP1_64(b.getInt8Ty(), scratch, buffer.offset)
                                  : b.CreateLoad(b.getPtrTy(), entry));
  }
  KernelEmitter(frame).emit_together(body);
  b.CreateRetVoid();
  return frame.workspace_bytes;
}

}  // namespace fg::codegen
