#include "codegen/translate.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Support/raw_ostream.h>

#include <algorithm>
#include <atomic>
#include <future>

#include "codegen/backend.h"
#include "codegen/object_cache.h"
#include "runtime/platform.h"

namespace fg::codegen {
namespace {

std::string in_form(llvm::Module& module, const Backend& backend, Form form) {
  Backend::optimize(module);
  if (form == Form::object || form == Form::hasty_object) {
    return backend.object(module, form == Form::hasty_object);
  }
  if (form == Form::assembly) return backend.assembly(module);
  std::string text;
  llvm::raw_string_ostream(text) << module;
  return text;
}

/// The key is the LLVM IR itself, so no change to an emitter can meet a stale entry.
std::string through_cache(llvm::Module& module, const Backend& backend, Form form,
                          ObjectCache& cache) {
  std::string source = backend.identity() + static_cast<char>(form);
  llvm::raw_string_ostream stream(source);
  llvm::WriteBitcodeToFile(module, stream);
  const std::string key = digest(source);
  std::optional<std::string> result = cache.find(key);
  if (!result) {
    result = in_form(module, backend, form);
    cache.add(key, *result);
  }
  return std::move(*result);
}

}  // namespace

void translate_on_all_cores(size_t count, const ir::Target& target, Form form,
                            llvm::function_ref<void(size_t, llvm::Module&)> emit,
                            llvm::function_ref<void(size_t, std::string)> take) {
  ObjectCache cache;
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    const Backend backend(target);
    for (size_t i = next++; i < count; i = next++) {
      llvm::LLVMContext context;
      const std::unique_ptr<llvm::Module> module = backend.new_module(context);
      emit(i, *module);
      take(i, through_cache(*module, backend, form, cache));
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min<size_t>(runtime::usable_cores(), count)) {
    helpers.push_back(std::async(std::launch::async, work));
  }
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

std::string translate(const ir::Target& target, Form form,
                      llvm::function_ref<void(llvm::Module&)> emit) {
  const Backend backend(target);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = backend.new_module(context);
  emit(*module);
  return in_form(*module, backend, form);
}

}  // namespace fg::codegen
