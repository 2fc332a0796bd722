opflake_library(analysis_replay SOURCES
  evidence.cpp
  judge.cpp
  diagnosis.cpp
  safe_bound.cpp
  summary.cpp
USES
  opflake_analysis_log
  opflake_analysis_verdict
)
