#include "runtime/gpu/driver.h"

#include <string>
#include <type_traits>

#include "runtime/gpu/gpu.h"
#include "runtime/platform.h"

namespace fg::runtime::cuda {
namespace {

constexpr int oldest_driver = 12030;  // the first whose graphs let kernels overlap

auto open_driver() {
  try {
    return load_library("libcuda.so.1");
  } catch (const std::runtime_error& error) {
    throw GpuError(std::string("the device cuda needs NVIDIA's driver: ") + error.what());
  }
}

}  // namespace

Driver::Driver() {
  const auto bind = [find = open_driver()](auto& function, const char* name) {
    function = reinterpret_cast<std::remove_reference_t<decltype(function)>>(find(name));
    if (!function) throw GpuError(std::string("NVIDIA's driver has no function ") + name);
  };
  Result (*get_version)(int*) = nullptr;
  bind(get_version, "cuDriverGetVersion");
  if (int version = 0; get_version(&version) == 0 && version < oldest_driver) {
    throw GpuError("NVIDIA's driver is for CUDA " + std::to_string(version / 1000) + "." +
                   std::to_string(version % 1000 / 10) + ", but 12.3 or later is needed");
  }
  bind(init, "cuInit");
  bind(error_string, "cuGetErrorString");
  bind(device, "cuDeviceGet");
  bind(device_name, "cuDeviceGetName");
  bind(device_attribute, "cuDeviceGetAttribute");
  bind(retain_context, "cuDevicePrimaryCtxRetain");
  bind(set_context, "cuCtxSetCurrent");
  bind(memory_info, "cuMemGetInfo_v2");
  bind(allocate, "cuMemAlloc_v2");
  bind(free, "cuMemFree_v2");
  bind(copy, "cuMemcpyAsync");
  bind(synchronize, "cuStreamSynchronize");
  bind(load_module, "cuModuleLoadData");
  bind(unload_module, "cuModuleUnload");
  bind(function, "cuModuleGetFunction");
  bind(set_function_attribute, "cuFuncSetAttribute");
  bind(launch, "cuLaunchKernelEx");
  bind(begin_capture, "cuStreamBeginCapture_v2");
  bind(end_capture, "cuStreamEndCapture");
  bind(instantiate, "cuGraphInstantiateWithFlags");
  bind(destroy_graph, "cuGraphDestroy");
  bind(launch_graph, "cuGraphLaunch");
  bind(destroy_executable, "cuGraphExecDestroy");
}

void Driver::check(Result result, const char* doing) const {
  if (result == 0) return;
  const char* text = nullptr;
  error_string(result, &text);
  throw GpuError(std::string("CUDA cannot ") + doing + ": " +
                 (text ? text : "error " + std::to_string(result)));
}

}  // namespace fg::runtime::cuda
