#include "codegen/library.h"

#include <llvm/IR/IntrinsicsAArch64.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/TargetParser/Triple.h>

#include <algorithm>

#include "codegen/backend.h"
#include "codegen/builder.h"
#include "codegen/emit_kernel.h"
#include "codegen/routines.h"
#include "ir/error.h"
#include "runtime/memory.h"
#include "runtime/processor.h"
#include "runtime/worker.h"

namespace fg::codegen {
namespace {

/// Code reaches its constants with 32-bit displacements.
constexpr int64_t most_embedded_bytes = 2'000'000'000;

struct PlacedCall {
  llvm::Function* kernel;
  std::vector<int64_t> places;
  bool threaded, checks;
};

struct PlacedStep {
  std::vector<PlacedCall> calls;
  int64_t scratch_bytes = 0, workspace_bytes = 0;
};

/// After the caller's tensors the workspace has a runner for each function, the temporaries, and
/// for functions on one thread that thread's scratch and its room for nests.
class LibraryEmitter {
 public:
  LibraryEmitter(llvm::Module& module, const Library& library, const ir::Target& target)
      : module_(module),
        library_(library),
        target_(target),
        b_(module.getContext()),
        temporaries_(aligned_place(runner_place(library.functions.size()))),
        end_(temporaries_) {}

  void emit() {
    for (size_t i = 0; i < library_.functions.size(); ++i) {
      const Library::Function& function = library_.functions[i];
      const PlacedStep step = emit_kernels(function);
      begin(function.symbol, b_.getInt32Ty(), {b_.getInt64Ty()});
      if (function.module.threads == 1) {
        emit_driver(step, aligned_place(temporaries_end(function)));
      } else {
        runners_.emplace_back(runner_place(i), describe(step, function.module.threads));
        b_.CreateRet(
            call("fusegrad_run", b_.getInt32Ty(),
                 {load_runner(runner_place(i)), function_->getArg(1), at(library_.fault_place)}));
      }
      end_ = std::max(end_, temporaries_end(function));
    }
    emit_stop();
    emit_init();
  }

  int64_t workspace_bytes() const { return aligned_place(end_) + runtime::Memory::slack; }
  bool needs_runtime() const { return !runners_.empty(); }

 private:
  int64_t runner_place(size_t function) const {
    return library_.free_place + static_cast<int64_t>(function * sizeof(int64_t));
  }

  int64_t temporaries_end(const Library::Function& function) const {
    return temporaries_ + function.module.bytes(ir::Buffer::Space::temporary);
  }

  PlacedStep emit_kernels(const Library::Function& function) {
    const auto [routines, calls] = find_routines(function.module);
    PlacedStep step{.scratch_bytes = function.module.bytes(ir::Buffer::Space::scratch)};
    std::vector<llvm::Function*> kernels;
    for (const Routine& routine : routines) {
      const std::string name = function.symbol + "_" + routine.name;
      step.workspace_bytes =
          std::max(step.workspace_bytes, emit_kernel(module_, name, routine.kernel, target_));
      kernels.push_back(module_.getFunction(name));
      kernels.back()->setLinkage(llvm::Function::InternalLinkage);
    }
    for (const auto& [routine, arguments] : calls) {
      const ir::Block& body = routines[routine].kernel.kernels[0].body;
      step.calls.push_back({kernels[routine], {}, ir::is_threaded(body), ir::has_check(body)});
      for (const auto& [id, offset] : arguments) {
        // A kernel finds its scratch through its worker, and ignores the place given here.
        const ir::Buffer& buffer = function.module.buffers[id];
        const int64_t start = buffer.is_external() ? function.places.at({buffer.space, buffer.name})
                                                   : temporaries_ + buffer.offset;
        step.calls.back().places.push_back(start + offset);
      }
    }
    return step;
  }

  /// Starts a public function whose first parameter is the workspace.
  void begin(const std::string& symbol, llvm::Type* result, std::vector<llvm::Type*> others = {}) {
    others.insert(others.begin(), b_.getPtrTy());
    function_ = llvm::Function::Create(llvm::FunctionType::get(result, others, false),
                                       llvm::Function::ExternalLinkage, symbol, module_);
    function_->setDoesNotThrow();
    b_.SetInsertPoint(llvm::BasicBlock::Create(module_.getContext(), "", function_));
  }

  Value* after(Value* pointer, int64_t bytes) {
    return b_.CreateConstGEP1_64(b_.getInt8Ty(), pointer, bytes);
  }
  Value* at(int64_t place) { return after(function_->getArg(0), place); }
  Value* load_runner(int64_t place) { return b_.CreateLoad(b_.getPtrTy(), at(place)); }

  Value* call(const std::string& symbol, llvm::Type* result, const std::vector<Value*>& arguments) {
    std::vector<llvm::Type*> types;
    types.reserve(arguments.size());
    for (const Value* argument : arguments) types.push_back(argument->getType());
    return b_.CreateCall(
        module_.getOrInsertFunction(symbol, llvm::FunctionType::get(result, types, false)),
        arguments);
  }

  /// What runtime::FlushDenormals does, for the target's processor.
  void with_denormals_flushed(Builder::Body body) {
    const bool is_x86 = llvm::Triple(target_.triple).isX86();
    llvm::AllocaInst* word = b_.local(b_.getInt32Ty());
    const auto set = [&](Value* mode) {
      if (is_x86) b_.CreateStore(mode, word);
      b_.CreateIntrinsic(is_x86 ? llvm::Intrinsic::ID{llvm::Intrinsic::x86_sse_ldmxcsr}
                                : llvm::Intrinsic::ID{llvm::Intrinsic::aarch64_set_fpcr},
                         {}, {is_x86 ? word : mode});
    };
    if (is_x86) b_.CreateIntrinsic(llvm::Intrinsic::x86_sse_stmxcsr, {}, {word});
    Value* saved =
        is_x86 ? b_.read(word) : b_.CreateIntrinsic(llvm::Intrinsic::aarch64_get_fpcr, {}, {});
    set(b_.CreateOr(saved, is_x86 ? runtime::x86_flush_bits : runtime::aarch64_flush_bits));
    body();
    set(saved);
  }

  /// The steps of one thread, with its worker on the stack.
  void emit_driver(const PlacedStep& step, int64_t scratch) {
    const int64_t room = aligned_place(scratch + step.scratch_bytes);
    end_ = std::max(end_, room + step.workspace_bytes);
    constexpr llvm::Align word = llvm::Align::Of<int64_t>();
    Value* worker = b_.local(llvm::ArrayType::get(b_.getInt64Ty(), sizeof(runtime::Worker) / 8));
    b_.CreateMemSet(worker, b_.getInt8(0), sizeof(runtime::Worker), word);
    b_.CreateStore(at(scratch), after(worker, offsetof(runtime::Worker, scratch)));
    b_.CreateStore(at(room), after(worker, offsetof(runtime::Worker, workspace)));
    Value* fault = after(worker, offsetof(runtime::Worker, fault));
    const auto has_failed = [&] {
      Value* bound = after(fault, offsetof(runtime::IndexFault, bound));
      return b_.CreateIsNotNull(b_.CreateLoad(b_.getInt64Ty(), bound));
    };

    size_t most_buffers = 0;
    for (const PlacedCall& one : step.calls) {
      most_buffers = std::max(most_buffers, one.places.size());
    }
    Value* table = b_.local(llvm::ArrayType::get(b_.getPtrTy(), most_buffers));
    with_denormals_flushed([&] {
      auto* done = llvm::BasicBlock::Create(module_.getContext(), "", function_);
      b_.loop(b_.count(0), function_->getArg(1), 1, [&](Value* /*step*/) {
        for (const PlacedCall& one : step.calls) {
          for (size_t i = 0; i < one.places.size(); ++i) {
            b_.CreateStore(at(one.places[i]), b_.CreateConstGEP1_64(b_.getPtrTy(), table, i));
          }
          b_.CreateCall(one.kernel, {table, worker});
          if (one.checks) leave_if(has_failed(), done);
        }
      });
      b_.CreateBr(done);
      b_.SetInsertPoint(done);
    });
    b_.when(has_failed(), [&] {
      b_.CreateMemCpy(at(library_.fault_place), word, fault, word, sizeof(runtime::IndexFault));
    });
    b_.CreateRet(b_.CreateZExt(has_failed(), b_.getInt32Ty()));
  }

  void leave_if(Value* condition, llvm::BasicBlock* exit) {
    auto* next = llvm::BasicBlock::Create(module_.getContext(), "", function_);
    b_.CreateCondBr(condition, exit, next);
    b_.SetInsertPoint(next);
  }

  llvm::Constant* global(llvm::Constant* value) {
    return new llvm::GlobalVariable(module_, value->getType(), true,
                                    llvm::GlobalValue::PrivateLinkage, value);
  }

  llvm::Constant* fields(const std::vector<llvm::Constant*>& values) {
    return llvm::ConstantStruct::getAnon(module_.getContext(), values);
  }

  /// A runtime::ExportedStep.
  llvm::Constant* describe(const PlacedStep& step, int threads) {
    std::vector<llvm::Constant*> calls;
    calls.reserve(step.calls.size());
    for (const auto& [kernel, places, threaded, checks] : step.calls) {
      calls.push_back(
          fields({kernel, global(llvm::ConstantDataArray::get(module_.getContext(), places)),
                  b_.getInt64(places.size()), b_.getInt64(threaded), b_.getInt64(checks)}));
    }
    return global(fields({global(fields(calls)), b_.getInt64(calls.size()), b_.getInt64(threads),
                          b_.getInt64(step.scratch_bytes), b_.getInt64(step.workspace_bytes)}));
  }

  void emit_stop() {
    begin(library_.stop_symbol, b_.getVoidTy());
    for (const auto& [place, step] : runners_) {
      call("fusegrad_stop", b_.getVoidTy(), {load_runner(place)});
      b_.CreateStore(b_.count(0), at(place));
    }
    b_.CreateRetVoid();
  }

  void emit_init() {
    begin(library_.init_symbol, b_.getInt32Ty());
    b_.CreateMemSet(at(0), b_.getInt8(0), workspace_bytes(), {});
    for (const auto& [place, bytes] : library_.contents) {
      const llvm::StringRef text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
      Value* source = global(llvm::ConstantDataArray::getString(module_.getContext(), text, false));
      b_.CreateMemCpy(at(place), {}, source, {}, bytes.size());
    }
    Value* failed = b_.getFalse();
    for (const auto& [place, step] : runners_) {
      Value* runner = call("fusegrad_start", b_.getPtrTy(), {step, at(0)});
      b_.CreateStore(runner, at(place));
      failed = b_.CreateOr(failed, b_.CreateIsNull(runner));
    }
    b_.CreateRet(b_.CreateZExt(failed, b_.getInt32Ty()));
  }

  llvm::Module& module_;
  const Library& library_;
  const ir::Target& target_;
  Builder b_;
  int64_t temporaries_, end_;
  llvm::Function* function_ = nullptr;  // that is being emitted
  std::vector<std::pair<int64_t, llvm::Constant*>> runners_;
};

void check_exportable(const Library& library, const ir::Target& target) {
  const llvm::Triple triple(target.triple);
  const bool has_usual_format = triple.isOSWindows()  ? triple.isOSBinFormatCOFF()
                                : triple.isOSDarwin() ? triple.isOSBinFormatMachO()
                                                      : triple.isOSBinFormatELF();
  if (!has_usual_format || triple.isX32() || triple.getEnvironment() == llvm::Triple::GNUILP32) {
    fail("cannot export for {}: it must have 64-bit pointers, and be ELF, Windows or Apple",
         target.triple);
  }
  if (target.threads > 1 && !triple.isOSLinux()) {
    fail("more than one thread needs the runtime, which is for Linux and not {}", target.triple);
  }
  int64_t bytes = 0;
  for (const Library::Contents& contents : library.contents) bytes += std::ssize(contents.bytes);
  if (bytes > most_embedded_bytes) {
    fail("the weights take {:.1f} GB, and an object holds at most {:.1f} GB", bytes / 1e9,
         most_embedded_bytes / 1e9);
  }
}

}  // namespace

int64_t aligned_place(int64_t place) { return llvm::alignTo(place, runtime::Memory::alignment); }

CompiledLibrary compile_library(const Library& library, const ir::Target& target) {
  check_exportable(library, target);
  const Backend backend(target);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = backend.new_module(context);
  LibraryEmitter emitter(*module, library, target);
  emitter.emit();
  Backend::optimize(*module);
  return {backend.object(*module), emitter.workspace_bytes(), emitter.needs_runtime()};
}

}  // namespace fg::codegen
