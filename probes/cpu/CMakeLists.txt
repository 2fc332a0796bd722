opflake_library(cpu SOURCES
  levels.cpp
)
