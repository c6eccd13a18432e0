#include "codegen/jit.h"

#include <llvm/ExecutionEngine/JITEventListener.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/SectionMemoryManager.h>
#include <llvm/Object/SymbolSize.h>
#include <llvm/Support/Process.h>

#include <cstdlib>
#include <fstream>

#include "ir/error.h"

namespace fg::codegen {
namespace {

namespace orc = llvm::orc;

void succeed(llvm::Error error) {
  if (error) fail("cannot load the compiled kernels: {}", llvm::toString(std::move(error)));
}

template <class T>
T succeed(llvm::Expected<T> result) {
  succeed(result.takeError());
  return std::move(*result);
}

bool wants_symbols() { return std::getenv("FUSEGRAD_SYMBOLS") != nullptr; }

/// perf looks in this file for the names of code that no other file holds.
void tell_perf(const std::string& object, const std::string& function, uint64_t address) {
  const auto file = succeed(llvm::object::ObjectFile::createObjectFile({object, function}));
  std::ofstream map(fmt::format("/tmp/perf-{}.map", llvm::sys::Process::getProcessId()),
                    std::ios::app);
  for (const auto& [symbol, size] : llvm::object::computeSymbolSizes(*file)) {
    if (succeed(symbol.getName()) == function)
      map << fmt::format("{:x} {:x} {}\n", address, size, function);
  }
}

llvm::Expected<std::unique_ptr<orc::ObjectLayer>> make_linker(orc::ExecutionSession& session,
                                                              const llvm::Triple& /*triple*/) {
  auto layer = std::make_unique<orc::RTDyldObjectLinkingLayer>(
      session, [] { return std::make_unique<llvm::SectionMemoryManager>(); });
  if (wants_symbols())
    layer->registerJITEventListener(*llvm::JITEventListener::createGDBRegistrationListener());
  return layer;
}

}  // namespace

Jit::Jit()
    : jit_(succeed(orc::LLJITBuilder()
                       .setObjectLinkingLayerCreator(make_linker)
                       .setPlatformSetUp(orc::setUpInactivePlatform)
                       .create())) {}

Jit::~Jit() = default;

void* Jit::link(const std::string& object, const std::string& function) {
  succeed(jit_->addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object, function)));
  const orc::ExecutorAddr address = succeed(jit_->lookup(function));
  if (wants_symbols()) tell_perf(object, function, address.getValue());
  return address.toPtr<void*>();
}

}  // namespace fg::codegen
