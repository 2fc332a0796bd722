opflake_library(analysis_history SOURCES
  causes.cpp
  changes.cpp
  combine.cpp
  history.cpp
  outcomes.cpp
  statistics.cpp
  wording.cpp
)
