opflake_library(analysis_rerun SOURCES
  cells.cpp
  harm.cpp
  judge.cpp
  recorded.cpp
  trials.cpp
  variation.cpp
  wire.cpp
USES opflake_analysis_log opflake_json)
