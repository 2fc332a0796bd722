opflake_library(analysis_replay SOURCES
  evidence.cpp
  judge.cpp
  reading.cpp
  safe_bound.cpp
  summary.cpp
USES
  opflake_analysis_log
  opflake_analysis_verdict
)
