# What users link: every layer that is built.
add_library(fusegrad INTERFACE)
add_library(fusegrad::fusegrad ALIAS fusegrad)

# The warnings that all of the project's own code is held to.
function(fusegrad_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wno-sign-compare
    -Wno-missing-field-initializers $<$<BOOL:${FUSEGRAD_WERROR}>:-Werror>)
endfunction()

# Makes the library fusegrad_<folder> from that folder's sources. The other arguments are its links.
function(fusegrad_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(fusegrad_${folder} STATIC ${sources})
  target_include_directories(fusegrad_${folder} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(fusegrad_${folder} PUBLIC cxx_std_20)
  target_link_libraries(fusegrad_${folder} ${ARGN})
  set_target_properties(fusegrad_${folder} PROPERTIES EXPORT_NAME ${folder} POSITION_INDEPENDENT_CODE ON)
  fusegrad_warnings(fusegrad_${folder})
  target_link_libraries(fusegrad INTERFACE fusegrad_${folder})
endfunction()

# Lets a layer's sources include each of these files' text, as the string literal "<file>.inc".
function(fusegrad_embed folder)
  foreach(file IN LISTS ARGN)
    file(READ ${PROJECT_SOURCE_DIR}/${folder}/${file} text)
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/embedded/${folder}/${file}.inc
      CONTENT "R\"embedded(@text@)embedded\"" @ONLY)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder}/${file})
  endforeach()
  target_include_directories(fusegrad_${folder} PRIVATE ${PROJECT_BINARY_DIR}/embedded)
endfunction()
