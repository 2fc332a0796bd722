# find_package(opflake CONFIG) gives the target opflake::gtest: the header <opflake/gtest.hpp>, and GoogleTest.

# A project that builds GoogleTest itself already has its target.
if(NOT TARGET GTest::gtest)
  include(CMakeFindDependencyMacro)
  find_dependency(GTest)
endif()

if(NOT TARGET opflake::gtest)
  get_filename_component(opflake_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(opflake::gtest INTERFACE IMPORTED)
  set_target_properties(opflake::gtest PROPERTIES
    INTERFACE_INCLUDE_DIRECTORIES "${opflake_INCLUDE_DIR}"
    INTERFACE_COMPILE_FEATURES cxx_std_14
    INTERFACE_LINK_LIBRARIES GTest::gtest)
endif()
