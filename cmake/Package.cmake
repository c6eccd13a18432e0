# `cmake --install`, the files that find_package(fusegrad) reads, and CPack's .deb.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Headers include each other as "ir/graph.h", so their common folder is on the path too.
set(header_folder ${CMAKE_INSTALL_INCLUDEDIR}/fusegrad)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/fusegrad)

get_target_property(layers fusegrad INTERFACE_LINK_LIBRARIES)
install(TARGETS fusegrad ${layers} EXPORT fusegrad
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR} ${header_folder})
list(TRANSFORM layers REPLACE "^fusegrad_" "" OUTPUT_VARIABLE folders)
install(DIRECTORY include/fusegrad/ ${folders} DESTINATION ${header_folder}
  FILES_MATCHING PATTERN "*.h")
install(EXPORT fusegrad NAMESPACE fusegrad:: FILE fusegradTargets.cmake
  DESTINATION ${package_folder})

configure_file(cmake/fusegradConfig.cmake.in fusegradConfig.cmake @ONLY)
write_basic_package_version_file(fusegradConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/fusegradConfig.cmake
  ${PROJECT_BINARY_DIR}/fusegradConfigVersion.cmake DESTINATION ${package_folder})

if(TARGET fusegrad_command)
  install(TARGETS fusegrad_command)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The fusegrad project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiler that trains neural networks on fused kernels")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The fusegrad command, and its C++ library with a CMake package.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The command runs without these; a program that links the libraries needs them.
string(JOIN ", " CPACK_DEBIAN_PACKAGE_RECOMMENDS llvm-19-dev libzstd-dev zlib1g-dev libfmt-dev
  libicu-dev libxxhash-dev libexif-dev libkissfft-dev libsndfile1-dev libsoxr-dev libstb-dev)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
include(CPack)
