// What the runtime needs of a GPU. The CUDA driver supplies it, and so does the tests' emulator.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace fg::runtime {

/// The message names the cause, and is fit to show as it is.
class GpuError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Bytes on the device. The host must not follow the pointer.
using GpuMemory = std::shared_ptr<std::byte>;

/// An aligned vector load may run this far past a tensor's last element.
constexpr size_t widest_load = 16;

struct GpuCode {
  std::string name, text;
  int threads = 1;  // of a block
  size_t shared_bytes = 0;
  bool overlaps = false;  // it may start early, as it waits for the kernel before it by itself
};

/// A loaded kernel. Every parameter is an address.
using GpuKernel = std::shared_ptr<void>;

struct Launch {
  GpuKernel kernel;
  int blocks = 1;
  std::vector<std::byte*> arguments;
};

/// Work runs in the order in which one host thread asks for it. Copies wait for it to finish.
class Gpu {
 public:
  struct Properties {
    int architecture = 90;  // as in sm_90
    int multiprocessors = 132;
    bool takes_ptx = true;  // otherwise the LLVM IR from which that is made
  };

  virtual ~Gpu() = default;
  virtual Properties properties() const = 0;

  /// Aligned to 256 bytes, and not cleared.
  virtual GpuMemory allocate(size_t bytes) = 0;
  virtual void upload(std::byte* to, const void* from, size_t bytes) = 0;
  virtual void download(void* to, const std::byte* from, size_t bytes) = 0;

  /// Any number of threads may load at once.
  virtual GpuKernel load(const GpuCode& code) = 0;
  /// Returns a call that starts the launches, one after another, and does not wait for them.
  virtual std::function<void()> record(std::span<const Launch> launches) = 0;
};

/// The driver's first card. Throws GpuError if there is no driver or no card, or either is too old.
std::shared_ptr<Gpu> cuda_card();

}  // namespace fg::runtime
