find_package(GTest REQUIRED CONFIG)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

opflake_precompile(opflake_test_headers <gmock/gmock.h> <gtest/gtest.h>)

# Test code itself is not optimised: that halves the time to compile it.
function(opflake_test_code target)
  target_compile_options(${target} PRIVATE -O0)
  opflake_use_headers(${target} opflake_test_headers)
endfunction()
target_compile_options(opflake_test_headers PRIVATE -O0)
target_link_libraries(opflake_test_headers PRIVATE GTest::gmock)

# opflake_tests(NAME SOURCES files... USES targets...) declares tests/NAME_tests, with a ctest entry for each test.
function(opflake_tests name)
  cmake_parse_arguments(PARSE_ARGV 1 ARG "" "" "SOURCES;USES")
  add_executable(${name}_tests ${ARG_SOURCES})
  target_link_libraries(${name}_tests PRIVATE ${ARG_USES} opflake_test_support GTest::gmock_main rapidcheck)
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  opflake_test_code(${name}_tests)
  gtest_discover_tests(${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
    PROPERTIES LABELS ${name} ENVIRONMENT RC_PARAMS=seed=1)
endfunction()

add_subdirectory(support)
add_subdirectory(system)
add_subdirectory(verdict)
add_subdirectory(ingest)
add_subdirectory(probes)
add_subdirectory(rerun)
add_subdirectory(history)
add_subdirectory(bisect)
add_subdirectory(runner)
add_subdirectory(ci)
add_subdirectory(fleet)
add_subdirectory(daemon)
add_subdirectory(gate)
add_subdirectory(web)
