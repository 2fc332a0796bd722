opflake_tests(bisect SOURCES
  command_test.cpp
  search_test.cpp
  simulation_test.cpp
USES opflake_analysis_bisect)
add_dependencies(bisect_tests opflake)
