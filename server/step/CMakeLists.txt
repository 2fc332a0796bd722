opflake_library(step SOURCES
  passthrough.cpp
  reports.cpp
  step.cpp
USES
  opflake_rerun
  opflake_system
)
