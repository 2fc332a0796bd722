opflake_tests(history SOURCES
  history_test.cpp
  simulation_test.cpp
USES opflake_analysis_history)
