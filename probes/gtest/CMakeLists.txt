# The header for users' GoogleTest suites, and its CMake package. The build tree has them where an installation does.
include(CMakePackageConfigHelpers)

set(package share/cmake/opflake)
configure_file(opflake/gtest.hpp ${PROJECT_BINARY_DIR}/include/opflake/gtest.hpp COPYONLY)
configure_file(opflake-config.cmake ${PROJECT_BINARY_DIR}/${package}/opflake-config.cmake COPYONLY)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/${package}/opflake-config-version.cmake
  COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY ${PROJECT_BINARY_DIR}/include/opflake DESTINATION include COMPONENT gtest)
install(DIRECTORY ${PROJECT_BINARY_DIR}/${package} DESTINATION share/cmake COMPONENT gtest)
