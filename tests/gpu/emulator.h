#pragma once

#include <memory>

#include "runtime/gpu/gpu.h"

namespace fg::testing {

/// A GPU on the host. It compiles the very LLVM IR from which a card's PTX is made, with calls to
/// emulated_block.h in place of NVPTX's intrinsics and before each access. New memory is full of
/// NaNs.
class Emulator final : public runtime::Gpu {
 public:
  explicit Emulator(int multiprocessors) : multiprocessors_(multiprocessors) {}

  Properties properties() const override { return {90, multiprocessors_, false}; }
  runtime::GpuMemory allocate(size_t bytes) override;
  void upload(std::byte* to, const void* from, size_t bytes) override;
  void download(void* to, const std::byte* from, size_t bytes) override;
  runtime::GpuKernel load(const runtime::GpuCode& code) override;
  std::function<void()> record(std::span<const runtime::Launch> launches) override;

  size_t capacity = size_t{1} << 30;  // of one allocation
  size_t copied_bytes = 0;            // either way

 private:
  int multiprocessors_;
};

}  // namespace fg::testing
