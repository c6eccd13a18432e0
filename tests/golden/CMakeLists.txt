# Each file must equal its own rendering. After a deliberate change, run scripts/update-golden.
file(GLOB files CONFIGURE_DEPENDS *.ir)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  add_test(NAME golden.${name} COMMAND bash -o pipefail -c [["$0" "$1" "$2" | diff -u "$2" -]]
    ${CMAKE_CURRENT_SOURCE_DIR}/render $<TARGET_FILE:fusegrad_command> ${file})
  set_tests_properties(golden.${name} PROPERTIES ENVIRONMENT FUSEGRAD_CACHE_DIR=${test_cache})
endforeach()
