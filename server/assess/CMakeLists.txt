opflake_library(assess SOURCES assess.cpp captured.cpp records.cpp
  USES opflake_analysis_log opflake_analysis_replay opflake_analysis_rerun opflake_ingest opflake_json opflake_spec)
