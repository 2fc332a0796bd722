opflake_library(analysis_rerun SOURCES
  cells.cpp
  floor.cpp
  fold.cpp
  harm.cpp
  judge.cpp
  measured.cpp
  recorded.cpp
  trials.cpp
  variation.cpp
USES opflake_analysis_log opflake_analysis_trace opflake_analysis_verdict)
