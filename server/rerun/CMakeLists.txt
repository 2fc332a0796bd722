opflake_library(rerun SOURCES
  runner.cpp
USES opflake_as_cpu opflake_json)
