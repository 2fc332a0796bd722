opflake_library(assess SOURCES assess.cpp
  USES opflake_analysis_log opflake_analysis_replay opflake_ingest opflake_json opflake_spec)
