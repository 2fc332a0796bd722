opflake_tests(probes SOURCES
  pool_test.cpp
  spec_test.cpp
  verdict_test.cpp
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
add_test(NAME References.AgreeWithNumpy COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/reference_test.py)
add_test(NAME FaultStudy.MeetsItsTargets COMMAND /usr/bin/python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/fault_study.py --quick)
set_tests_properties(References.AgreeWithNumpy FaultStudy.MeetsItsTargets PROPERTIES LABELS probes
  ENVIRONMENT "OPFLAKE=$<TARGET_FILE:opflake>;OPFLAKE_PROBES=${probes}")
if(OPFLAKE_SANITIZE)
  # Its many trials reach no code that the other tests do not.
  set_tests_properties(FaultStudy.MeetsItsTargets PROPERTIES DISABLED ON)
endif()
