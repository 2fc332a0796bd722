opflake_library(step SOURCES
  margins.cpp
  passthrough.cpp
  reports.cpp
  step.cpp
USES
  opflake_rerun
  opflake_system
)
