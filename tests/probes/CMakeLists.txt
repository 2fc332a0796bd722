opflake_tests(probes SOURCES
  replay_test.cpp
  spec_test.cpp
  verdict_test.cpp
  workers_test.cpp
USES
  opflake_analysis_replay
  opflake_replay
)
add_dependencies(probes_tests opflake opflake-probe)

set(probes $<TARGET_FILE:opflake-probe>)
if(TARGET opflake-probe-onednn3)
  add_dependencies(probes_tests opflake-probe-onednn3)
  string(APPEND probes ",$<TARGET_FILE:opflake-probe-onednn3>")
endif()

# Debian's own Python, which has NumPy.
function(opflake_numpy_test name script)
  add_test(NAME ${name} COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/${script} ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS probes
    ENVIRONMENT "OPFLAKE=$<TARGET_FILE:opflake>;OPFLAKE_PROBES=${probes}")
endfunction()
opflake_numpy_test(References.AgreeWithNumpy reference_test.py)
opflake_numpy_test(References.HonourScalesAndPostOps fusion_test.py)
opflake_numpy_test(Variants.AreToldFromFaults variants_test.py)
opflake_numpy_test(FaultStudy.MeetsItsTargets fault_study.py --quick)
if(OPFLAKE_SANITIZE)
  # Its many trials reach no code that the other tests do not.
  set_tests_properties(FaultStudy.MeetsItsTargets PROPERTIES DISABLED ON)
endif()

add_test(NAME PyTorch.KernelsAreInsideTheirEnvelopes COMMAND sh -c
  [[ [ -n "$OPFLAKE_TORCH_PYTHON" ] || exit 77; exec "$OPFLAKE_TORCH_PYTHON" -B "$0" --quick ]]
  ${CMAKE_CURRENT_SOURCE_DIR}/torch_study.py)
set_tests_properties(PyTorch.KernelsAreInsideTheirEnvelopes PROPERTIES LABELS probes SKIP_RETURN_CODE 77
  ENVIRONMENT "OPFLAKE=$<TARGET_FILE:opflake>")

# The header keeps to C++14, which the linter would modernise.
add_executable(failing_suite suite/kernels.cpp)
target_include_directories(failing_suite PRIVATE ${PROJECT_SOURCE_DIR}/probes/gtest)
target_link_libraries(failing_suite PRIVATE GTest::gtest_main Threads::Threads)
target_compile_options(failing_suite PRIVATE -O0)
set_target_properties(failing_suite PROPERTIES EXPORT_COMPILE_COMMANDS OFF RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
add_dependencies(probes_tests failing_suite)
opflake_numpy_test(GoogleTestHeader.ClearsOnlyRounding gtest_test.py)
