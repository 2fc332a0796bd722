cmake_minimum_required(VERSION 3.25)
project(opflake VERSION 0.3.0 LANGUAGES CXX
        DESCRIPTION "Says why a numerical op test failed: the change, the CPU, the tolerance or chance")

option(OPFLAKE_TESTS "Build the tests and benchmarks" ON)
option(OPFLAKE_WERROR "Treat compiler warnings as errors" OFF)
option(OPFLAKE_PCH "Precompile common headers" ON)
set(OPFLAKE_SANITIZE "" CACHE STRING "Value of -fsanitize=, such as address,undefined")

include(deploy/cmake/targets.cmake)

add_subdirectory(storage)
add_subdirectory(probes)
add_subdirectory(web)
add_subdirectory(server)
include(deploy/cmake/package.cmake)
if(OPFLAKE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(OPFLAKE_SANITIZE MATCHES fuzzer)
  add_subdirectory(tests/fuzz)
endif()
