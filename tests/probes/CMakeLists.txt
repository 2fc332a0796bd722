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
