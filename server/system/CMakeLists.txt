opflake_library(system SOURCES
  background.cpp
  files.cpp
  process.cpp
)
