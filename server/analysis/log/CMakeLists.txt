opflake_library(analysis_log SOURCES
  advice.cpp
  attempt.cpp
  describe.cpp
  dtype.cpp
  figure_rules.cpp
  judge.cpp
  kind_rules.cpp
  measure.cpp
  next_step.cpp
  pattern.cpp
  size_rules.cpp
  weigh.cpp
)
