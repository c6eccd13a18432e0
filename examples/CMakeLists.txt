# Builds within fusegrad's own tree, or alone against the installed package.
cmake_minimum_required(VERSION 3.22)
project(fusegrad_examples LANGUAGES C CXX)

if(NOT TARGET fusegrad::fusegrad)
  find_package(fusegrad REQUIRED)
endif()

add_executable(names names.cpp)
target_link_libraries(names PRIVATE fusegrad::fusegrad)

add_executable(custom_model custom_model.cpp)
target_link_libraries(custom_model PRIVATE fusegrad::fusegrad)

file(GLOB gallery_sources CONFIGURE_DEPENDS gallery/*.cpp)
add_executable(gallery ${gallery_sources})
set_target_properties(gallery PROPERTIES UNITY_BUILD ON)
target_link_libraries(gallery PRIVATE fusegrad::fusegrad)
