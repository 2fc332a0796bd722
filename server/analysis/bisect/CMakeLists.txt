opflake_library(analysis_bisect SOURCES
  belief.cpp
  bisect.cpp
  graph.cpp
  step_log.cpp
  search.cpp
  survey.cpp
  wording.cpp
)
