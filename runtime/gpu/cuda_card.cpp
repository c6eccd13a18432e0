#include <array>

#include "runtime/gpu/driver.h"
#include "runtime/gpu/gpu.h"

namespace fg::runtime {
namespace {

using cuda::Handle;

constexpr int oldest_architecture = 80;

/// Never destroyed, so that weights may outlive main.
class CudaCard final : public Gpu {
 public:
  CudaCard() {
    int device = 0;
    driver_.check(driver_.init(0), "start");
    driver_.check(driver_.device(&device, 0), "find a card");
    const auto attribute = [&](int which) {
      int value = 0;
      driver_.check(driver_.device_attribute(&value, which, device), "describe the card");
      return value;
    };
    properties_ = {10 * attribute(cuda::capability_major) + attribute(cuda::capability_minor),
                   attribute(cuda::multiprocessor_count)};
    if (properties_.architecture < oldest_architecture) {
      std::array<char, 256> name{};
      driver_.device_name(name.data(), name.size() - 1, device);
      throw GpuError(std::string("the ") + name.data() + " is sm_" +
                     std::to_string(properties_.architecture) + ", but sm_80 or later is needed");
    }
    driver_.check(driver_.retain_context(&context_, device), "open the card");
  }

  Properties properties() const override { return properties_; }

  GpuMemory allocate(size_t bytes) override {
    std::byte* address = nullptr;
    const cuda::Result result = driver().allocate(&address, bytes);
    if (size_t free = 0, total = 0;
        result == cuda::out_of_memory && driver_.memory_info(&free, &total) == 0) {
      throw GpuError("the GPU has too little memory: " + std::to_string((bytes >> 20) + 1) +
                     " MB more are needed, and " + std::to_string(free >> 20) + " of " +
                     std::to_string(total >> 20) + " MB are free");
    }
    driver_.check(result, "allocate memory");
    return {address, [this](std::byte* start) { driver().free(start); }};
  }

  void upload(std::byte* to, const void* from, size_t bytes) override { copy(to, from, bytes); }
  void download(void* to, const std::byte* from, size_t bytes) override { copy(to, from, bytes); }

  GpuKernel load(const GpuCode& code) override {
    Handle module = nullptr;
    driver_.check(driver().load_module(&module, code.text.c_str()), "load a kernel");
    const auto kernel = std::make_shared<Kernel>(
        Kernel{.module = {module, [this](Handle handle) { driver().unload_module(handle); }},
               .threads = static_cast<unsigned>(code.threads),
               .shared_bytes = static_cast<unsigned>(code.shared_bytes),
               .overlaps = code.overlaps});
    driver_.check(driver_.function(&kernel->function, module, code.name.c_str()), "find a kernel");
    driver_.check(driver_.set_function_attribute(kernel->function, cuda::max_dynamic_shared_bytes,
                                                 static_cast<int>(code.shared_bytes)),
                  "give a kernel its shared memory");
    return kernel;
  }

  std::function<void()> record(std::span<const Launch> launches) override {
    Handle graph = nullptr, executable = nullptr;
    driver_.check(driver().begin_capture(stream_, cuda::capture_relaxed), "record a step");
    cuda::Result result = 0;
    for (size_t i = 0; i < launches.size() && result == 0; ++i) result = start(launches[i]);
    const cuda::Result ended = driver_.end_capture(stream_, &graph);
    if (result == 0) result = ended;
    if (result == 0) result = driver_.instantiate(&executable, graph, 0);
    if (graph) driver_.destroy_graph(graph);
    driver_.check(result, "record a step");
    const std::shared_ptr<void> owner(executable,
                                      [this](Handle done) { driver().destroy_executable(done); });
    return
        [this, owner] { driver_.check(driver().launch_graph(owner.get(), stream_), "run a step"); };
  }

 private:
  struct Kernel {
    std::shared_ptr<void> module;
    Handle function = nullptr;
    unsigned threads = 1, shared_bytes = 0;
    bool overlaps = false;
  };

  /// Each thread must name its context before it calls the driver.
  const cuda::Driver& driver() const {
    driver_.set_context(context_);
    return driver_;
  }

  void copy(void* to, const void* from, size_t bytes) const {
    driver_.check(driver().copy(to, from, bytes, stream_), "copy memory");
    driver_.check(driver_.synchronize(stream_), "finish its work");
  }

  cuda::Result start(const Launch& launch) const {
    const Kernel& kernel = *static_cast<const Kernel*>(launch.kernel.get());
    std::vector<std::byte*> values = launch.arguments;
    std::vector<void*> arguments;
    arguments.reserve(values.size());
    for (std::byte*& value : values) arguments.push_back(static_cast<void*>(&value));
    cuda::LaunchAttribute overlap{cuda::programmatic_stream_serialization, {1}};
    const cuda::LaunchConfig config{{static_cast<unsigned>(launch.blocks), 1, 1},
                                    {kernel.threads, 1, 1},
                                    kernel.shared_bytes,
                                    stream_,
                                    &overlap,
                                    kernel.overlaps ? 1U : 0U};
    return driver_.launch(&config, kernel.function, arguments.data(), nullptr);
  }

  cuda::Driver driver_;
  Properties properties_;
  Handle context_ = nullptr;
  Handle stream_ =
      reinterpret_cast<Handle>(cuda::per_thread_stream);  // NOLINT(performance-no-int-to-ptr)
};

}  // namespace

std::shared_ptr<Gpu> cuda_card() {
  static auto* const card = new std::shared_ptr<Gpu>(std::make_shared<CudaCard>());
  return *card;
}

}  // namespace fg::runtime
