opflake_library(bisect SOURCES
  journal.cpp
  local.cpp
  step.cpp
  user_files.cpp
USES opflake_analysis_bisect opflake_checkout opflake_digest opflake_rerun)
