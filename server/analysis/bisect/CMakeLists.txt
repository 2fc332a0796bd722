opflake_library(analysis_bisect SOURCES
  belief.cpp
  bisect.cpp
  graph.cpp
  notebook.cpp
  search.cpp
  survey.cpp
  wording.cpp
)
