opflake_library(system SOURCES
  files.cpp
  process.cpp
)
