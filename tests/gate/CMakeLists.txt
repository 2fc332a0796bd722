opflake_tests(gate SOURCES
  pipelines.cpp
  pipelines_test.cpp
  project.cpp
  rules_test.cpp
  secrets_test.cpp
USES
  opflake_analysis_release
  opflake_ci
  opflake_secrets
)
add_dependencies(gate_tests opflake opflake-probe)

# Under a sanitizer in every build, since one situation is a leak.
add_executable(gate_sample_gtest sample_gtest.cpp)
target_link_libraries(gate_sample_gtest PRIVATE GTest::gtest)
target_compile_options(gate_sample_gtest PRIVATE -O0)
if(NOT OPFLAKE_SANITIZE)
  target_link_options(gate_sample_gtest PRIVATE -fsanitize=leak)
endif()
set_target_properties(gate_sample_gtest PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests EXPORT_COMPILE_COMMANDS OFF)

foreach(subject admin base commits incomplete margins run variants)
  add_test(NAME Gate.${subject}
    COMMAND /usr/bin/python3 -B -m pytest -q -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR}/test_${subject}.py)
  set_tests_properties(Gate.${subject} PROPERTIES LABELS gate
    ENVIRONMENT "OPFLAKE=$<TARGET_FILE:opflake>;SAMPLE_GTEST=$<TARGET_FILE:gate_sample_gtest>")
endforeach()
