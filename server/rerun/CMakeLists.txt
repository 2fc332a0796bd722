opflake_library(rerun SOURCES
  runner.cpp
USES opflake_json)
