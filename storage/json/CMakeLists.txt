opflake_library(json SOURCES
  codec.cpp
  records.cpp
  replay.cpp
  time.cpp
  trial.cpp
)
