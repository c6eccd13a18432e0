#pragma once

#include "runtime/gpu/gpu.h"
#include "runtime/memory.h"

namespace fg::runtime {

/// A tensor's copy on a GPU, which all programs share. The bytes cross only when the other side
/// has had them since.
class GpuMirror final : public Memory::Mirror {
 public:
  /// The memory's mirror, which is made on first use and lives as long as the memory.
  static GpuMirror& of(const Memory& memory, const std::shared_ptr<Gpu>& gpu);

  GpuMirror(std::shared_ptr<Gpu> gpu, size_t bytes);

  std::byte* address() const { return memory_.get(); }
  /// Before steps that read the tensor.
  void send(const Memory& host);
  /// Before steps that write it.
  void expect_writes() { newest_ = Newest::device; }
  void hand_back(std::byte* bytes) override;

 private:
  enum class Newest : uint8_t { host, both, device };

  std::shared_ptr<Gpu> gpu_;
  GpuMemory memory_;
  size_t size_;
  Newest newest_ = Newest::host;
};

}  // namespace fg::runtime
