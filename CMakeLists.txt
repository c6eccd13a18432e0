cmake_minimum_required(VERSION 3.22)
project(fusegrad VERSION 0.1.0 LANGUAGES C CXX)

option(FUSEGRAD_TRAINING "Build media/, training/, models/ and the command, beyond the DSL" ON)
option(FUSEGRAD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(FUSEGRAD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(FUSEGRAD_WERROR "Treat compiler warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)

include(cmake/Layers.cmake)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_package(LLVM 19.1 REQUIRED CONFIG HINTS /usr/lib/llvm-19)

# Each folder may use only the folders above it.
fusegrad_layer(ir PUBLIC fmt::fmt)
fusegrad_layer(passes PUBLIC fusegrad_ir)
fusegrad_layer(runtime PUBLIC Threads::Threads PRIVATE ${CMAKE_DL_LIBS})
# Linked statically, the few parts of LLVM in use load in a tenth of the time of the shared library.
llvm_map_components_to_libnames(llvm_libraries OrcJIT BitWriter X86CodeGen AArch64CodeGen
  NVPTXCodeGen)
fusegrad_layer(codegen PUBLIC fusegrad_ir fusegrad_runtime PRIVATE ${llvm_libraries})
target_include_directories(fusegrad_codegen SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_precompile_headers(fusegrad_codegen PRIVATE <llvm/IR/IRBuilder.h> <llvm/IR/Module.h>)
fusegrad_layer(frontend PUBLIC fusegrad_passes fusegrad_runtime fusegrad_codegen)

if(FUSEGRAD_TRAINING)
  find_package(ICU REQUIRED COMPONENTS uc i18n)
  find_package(nlohmann_json REQUIRED)
  find_library(FUSEGRAD_XXHASH xxhash REQUIRED)
  find_package(CLI11 REQUIRED)
  foreach(library stb exif sndfile soxr kissfft-float)
    find_library(FUSEGRAD_${library} ${library} REQUIRED)
    list(APPEND media_libraries ${FUSEGRAD_${library}})
  endforeach()
  fusegrad_layer(media PRIVATE fusegrad_ir fusegrad_runtime ${media_libraries})
  fusegrad_layer(training PUBLIC fusegrad_frontend
    PRIVATE fusegrad_media
      ICU::uc ICU::i18n ${FUSEGRAD_XXHASH} $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
  fusegrad_embed(training language/draw_in_c.h language/sampler.h.in
    report/page.html report/page.js)
  fusegrad_layer(models PUBLIC fusegrad_training)
  fusegrad_layer(cli PUBLIC fusegrad_training PRIVATE $<BUILD_INTERFACE:CLI11::CLI11>)
  set_source_files_properties(cli/dispatch.cpp PROPERTIES
    COMPILE_DEFINITIONS FUSEGRAD_VERSION="${PROJECT_VERSION}")

  add_executable(fusegrad_command cli/main.cpp)
  set_target_properties(fusegrad_command PROPERTIES OUTPUT_NAME fusegrad)
  target_link_libraries(fusegrad_command PRIVATE fusegrad_cli fusegrad_models)
  fusegrad_warnings(fusegrad_command)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/Package.cmake)
endif()

if(FUSEGRAD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(FUSEGRAD_BENCHMARKS AND FUSEGRAD_TRAINING)
  add_subdirectory(benchmarks)
endif()
