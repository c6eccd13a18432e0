// The few declarations of the CUDA driver's interface that are in use, so that building needs no
// toolkit. Their numbers and layouts are fixed by the driver's ABI.
#pragma once

#include <cstddef>
#include <cstdint>

namespace fg::runtime::cuda {

using Result = int;
using Handle = void*;  // a context, module, function, stream or graph

constexpr Result out_of_memory = 2;
constexpr int multiprocessor_count = 16, capability_major = 75, capability_minor = 76;
constexpr int max_dynamic_shared_bytes = 8;
constexpr int capture_relaxed = 2;
constexpr uintptr_t per_thread_stream = 2;
constexpr int programmatic_stream_serialization = 6;

struct LaunchAttribute {
  int id = 0;
  alignas(8) int value[16] = {};
};

struct LaunchConfig {
  unsigned grid[3], block[3], shared_bytes;
  Handle stream;
  LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct Driver {
  /// Throws GpuError.
  Driver();
  /// Throws GpuError, with the driver's own words, unless the result is success.
  void check(Result result, const char* doing) const;

  Result (*init)(unsigned flags);
  Result (*error_string)(Result, const char** text);
  Result (*device)(int* device, int ordinal);
  Result (*device_name)(char* name, int size, int device);
  Result (*device_attribute)(int* value, int attribute, int device);
  Result (*retain_context)(Handle* context, int device);
  Result (*set_context)(Handle context);
  Result (*memory_info)(size_t* free, size_t* total);
  Result (*allocate)(std::byte** address, size_t bytes);
  Result (*free)(std::byte* address);
  Result (*copy)(void* to, const void* from, size_t bytes, Handle stream);
  Result (*synchronize)(Handle stream);
  Result (*load_module)(Handle* module, const void* text);
  Result (*unload_module)(Handle module);
  Result (*function)(Handle* function, Handle module, const char* name);
  Result (*set_function_attribute)(Handle function, int attribute, int value);
  Result (*launch)(const LaunchConfig*, Handle function, void** arguments, void** extra);
  Result (*begin_capture)(Handle stream, int mode);
  Result (*end_capture)(Handle stream, Handle* graph);
  Result (*instantiate)(Handle* executable, Handle graph, unsigned long long flags);
  Result (*destroy_graph)(Handle graph);
  Result (*launch_graph)(Handle executable, Handle stream);
  Result (*destroy_executable)(Handle executable);
};

}  // namespace fg::runtime::cuda
