find_package(GTest REQUIRED)

set(test_cache ${PROJECT_BINARY_DIR}/kernels)
add_library(test_main STATIC main.cpp)
target_link_libraries(test_main PUBLIC GTest::gmock)
target_compile_definitions(test_main PRIVATE FUSEGRAD_TEST_CACHE="${test_cache}")
fusegrad_warnings(test_main)

# Makes the test program <folder>_tests from tests/<folder>. The other arguments are its links.
function(fusegrad_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE test_main ${ARGN})
  target_compile_definitions(${folder}_tests PRIVATE FUSEGRAD_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    FUSEGRAD_C_COMPILER="${CMAKE_C_COMPILER}")
  # Tests spend their time in the libraries; not optimizing them halves the build.
  target_compile_options(${folder}_tests PRIVATE -O0)
  fusegrad_warnings(${folder}_tests)
  add_test(NAME ${folder} COMMAND ${folder}_tests)
endfunction()

add_library(test_support STATIC support/random_program.cpp support/recipes.cpp support/shrink.cpp
  support/value_pool.cpp)
target_link_libraries(test_support PUBLIC fusegrad_frontend)
target_compile_options(test_support PRIVATE -O0)
fusegrad_warnings(test_support)

fusegrad_tests(ir fusegrad_ir)
fusegrad_tests(passes test_support)
fusegrad_tests(runtime fusegrad_runtime)
fusegrad_tests(codegen test_support)
# Exported code is linked into C programs, here and for an emulated AArch64.
find_program(FUSEGRAD_CLANG NAMES clang-19 clang)
find_program(FUSEGRAD_LLD NAMES ld.lld-19 ld.lld)
find_program(FUSEGRAD_QEMU qemu-aarch64)
# A C compiler links the runtime there, and adds the sanitizers' C++ parts only on request.
set(runtime_flags ${CMAKE_CXX_FLAGS})
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize" AND CMAKE_C_COMPILER_ID STREQUAL "Clang")
  string(APPEND runtime_flags " -fsanitize-link-c++-runtime")
endif()
target_compile_definitions(codegen_tests PRIVATE FUSEGRAD_CLANG="${FUSEGRAD_CLANG}"
  FUSEGRAD_LLD="${FUSEGRAD_LLD}" FUSEGRAD_QEMU="${FUSEGRAD_QEMU}"
  FUSEGRAD_RUNTIME_LINK="${runtime_flags} $<TARGET_FILE:fusegrad_runtime>")
fusegrad_tests(frontend fusegrad_frontend)
fusegrad_tests(distributed test_support)
if(FUSEGRAD_TRAINING)
  fusegrad_tests(media fusegrad_media fusegrad_ir)
  fusegrad_tests(training fusegrad_training)
  fusegrad_tests(models fusegrad_models)

  # The emulator runs a GPU's kernels here, with a fiber for each thread.
  find_package(Boost REQUIRED COMPONENTS context)
  find_program(FUSEGRAD_PTXAS ptxas HINTS /usr/local/cuda/bin)
  fusegrad_tests(gpu test_support fusegrad_models Boost::context LLVMAsmParser)
  target_include_directories(gpu_tests SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
  target_compile_definitions(gpu_tests PRIVATE FUSEGRAD_PTXAS="${FUSEGRAD_PTXAS}")
  set_source_files_properties(gpu/emulated_block.cpp gpu/emulated_memory.cpp
    PROPERTIES COMPILE_OPTIONS -O2)

  add_subdirectory(${PROJECT_SOURCE_DIR}/examples ${PROJECT_BINARY_DIR}/examples)
  fusegrad_tests(cli fusegrad_training)
  add_dependencies(cli_tests fusegrad_command names custom_model gallery)
  find_program(FUSEGRAD_MPIRUN mpirun)
  target_compile_definitions(cli_tests PRIVATE FUSEGRAD_MPIRUN="${FUSEGRAD_MPIRUN}")
  target_compile_definitions(cli_tests PRIVATE FUSEGRAD_COMMAND="$<TARGET_FILE:fusegrad_command>"
    FUSEGRAD_EXAMPLES="$<TARGET_FILE_DIR:names>")
  add_subdirectory(golden)
endif()

if(FUSEGRAD_TRAINING AND PROJECT_IS_TOP_LEVEL)
  add_test(NAME installed_package COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}
    -DBUILD=${PROJECT_BINARY_DIR} -DGENERATOR=${CMAKE_GENERATOR} -DCOMPILER=${CMAKE_CXX_COMPILER}
    -DC_COMPILER=${CMAKE_C_COMPILER} -DFLAGS=${CMAKE_CXX_FLAGS}
    -P ${CMAKE_CURRENT_SOURCE_DIR}/installed_package.cmake)
endif()
