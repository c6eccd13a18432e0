find_package(benchmark REQUIRED)

add_executable(fusegrad_benchmarks calls.cpp contractions.cpp models.cpp)
target_link_libraries(fusegrad_benchmarks PRIVATE fusegrad_models benchmark::benchmark_main)
fusegrad_warnings(fusegrad_benchmarks)

# Only shows that the smallest of each kind runs. No test looks at a time.
add_test(NAME benchmarks COMMAND fusegrad_benchmarks --benchmark_min_time=0
  "--benchmark_filter=^call|size:128/.*right_transposed:1|^step/mlp_names/")
set_tests_properties(benchmarks PROPERTIES
  ENVIRONMENT FUSEGRAD_CACHE_DIR=${PROJECT_BINARY_DIR}/kernels)
