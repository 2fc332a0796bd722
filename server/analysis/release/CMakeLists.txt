opflake_library(analysis_release SOURCES
  compare.cpp
  gate.cpp
)
