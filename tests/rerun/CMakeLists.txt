# Programs that the tests run as another CPU, or rerun. They bring their own faults, so they are not sanitised.
foreach(name cpu_witness sample_gtest)
  add_executable(${name} programs/${name}.cpp)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_compile_options(${name} PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${name} PRIVATE -fno-sanitize=all)
endforeach()
target_link_libraries(cpu_witness PRIVATE Threads::Threads)
target_link_libraries(sample_gtest PRIVATE GTest::gtest_main)

opflake_tests(rerun SOURCES
  as_cpu_test.cpp
  floor_test.cpp
  fold_test.cpp
  judge_test.cpp
  measuring_test.cpp
  profile_test.cpp
  rerun_test.cpp
  sweep_test.cpp
USES opflake_rerun)
add_dependencies(rerun_tests opflake cpu_witness sample_gtest)

add_test(NAME StabilityStudyOfNumPyAndPyTorch COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/stability/study $<TARGET_FILE:opflake>)
set_tests_properties(StabilityStudyOfNumPyAndPyTorch PROPERTIES LABELS rerun)
