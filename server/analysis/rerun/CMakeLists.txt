opflake_library(analysis_rerun SOURCES
  cells.cpp
  fold.cpp
  harm.cpp
  judge.cpp
  recorded.cpp
  trials.cpp
  variation.cpp
USES opflake_analysis_log opflake_analysis_verdict)
