opflake_library(analysis_history SOURCES
  causes.cpp
  changes.cpp
  combine.cpp
  groups.cpp
  history.cpp
  onset.cpp
  outcomes.cpp
  statistics.cpp
  wording.cpp
USES opflake_analysis_verdict)
