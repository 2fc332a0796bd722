opflake_library(analysis_log SOURCES
  advice.cpp
  attempt.cpp
  describe.cpp
  judge.cpp
  measure.cpp
  next_step.cpp
  pattern.cpp
  weigh.cpp
USES
  opflake_analysis_verdict
)
