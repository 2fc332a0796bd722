cmake_minimum_required(VERSION 3.20)
project(kernels LANGUAGES CXX)

find_package(GTest REQUIRED)
find_package(opflake REQUIRED CONFIG)

add_executable(kernel_tests kernel_test.cpp)
target_link_libraries(kernel_tests PRIVATE opflake::gtest GTest::gtest_main)

enable_testing()
gtest_discover_tests(kernel_tests)
