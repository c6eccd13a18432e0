#include "runtime/gpu/gpu_mirror.h"

namespace fg::runtime {

GpuMirror& GpuMirror::of(const Memory& memory, const std::shared_ptr<Gpu>& gpu) {
  if (!memory.mirror()) memory.mirror() = std::make_shared<GpuMirror>(gpu, memory.size());
  auto& mirror = dynamic_cast<GpuMirror&>(*memory.mirror());
  if (mirror.gpu_ != gpu) throw GpuError("a tensor cannot be on two GPUs");
  return mirror;
}

GpuMirror::GpuMirror(std::shared_ptr<Gpu> gpu, size_t bytes)
    : gpu_(std::move(gpu)), memory_(gpu_->allocate(bytes + widest_load)), size_(bytes) {}

void GpuMirror::send(const Memory& host) {
  if (newest_ != Newest::host) return;
  gpu_->upload(address(), host.data(), size_);
  newest_ = Newest::both;
}

void GpuMirror::hand_back(std::byte* bytes) {
  if (newest_ == Newest::device) gpu_->download(bytes, address(), size_);
  newest_ = Newest::host;
}

}  // namespace fg::runtime
